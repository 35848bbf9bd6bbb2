/* Which counters go through BPF: the user's choice, by our option or in perf's configuration. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct bpf_choice {
	char *events; /* separated by commas; NULL if nothing was chosen, which means all */
	char *origin; /* the setting, for messages */
};

/*
 * `option` is the value of --bpf-counter-events, or NULL. Without it, stat.bpf-counter-events is
 * taken from $PERF_CONFIG if that is set, else from ~/.perfconfig, else from /etc/perfconfig.
 */
int bpf_choice_read(struct bpf_choice *choice, const char *option, struct error *err);
void bpf_choice_release(struct bpf_choice *choice);

/* Names match as whole tokens, in any case: ref-cycles does not select cycles. */
bool bpf_choice_selects(const struct bpf_choice *choice, const char *event_name);
