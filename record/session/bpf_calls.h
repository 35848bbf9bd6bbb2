/* What any add-on with a BPF program needs. The meters have more in record/meters/bpf.h. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

/* Keeps libbpf quiet unless CGREC_BPF_LOG is set. */
void bpf_set_up_log(void);

/* Explains errno after a failed step, such as "load", and returns -1. */
int fail_bpf(struct error *err, const char *step);

/* Runs a program once, in the caller's own context. */
int bpf_run_here(const struct bpf_program *program, struct error *err);

/* Reads and clears a tally that a program adds to. */
static inline uint64_t bpf_take_tally(__u64 *tally)
{
	return __atomic_exchange_n(tally, 0, __ATOMIC_RELAXED);
}

/*
 * Before the load. Each CPU that inserts into an LRU map takes free entries for itself, so on a
 * large host the map would evict while it is nearly empty. This adds what they can take.
 */
void bpf_widen_lru(struct bpf_map *map);
