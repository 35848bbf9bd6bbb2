/* Counts of every cgroup apart: the loader of bpf/counts.bpf.c. See counters.h. */
#pragma once

#include "record/meters/counters.h"

struct bpf_counters *bpf_counters_new(struct session *session, const counter_list *list,
				      struct error *err);
int bpf_counters_read(struct bpf_counters *counters, count_rows *rows, struct error *err);
int bpf_counters_take_up(struct bpf_counters *counters, int cpu, struct error *err);
void bpf_counters_free(struct bpf_counters *counters);
