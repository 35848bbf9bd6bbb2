/* Between counts.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

enum { MAX_BPF_COUNTERS = 32 };

/* The value is one struct reading for each counter. */
struct count_key {
	generation_t generation;
	__u16 cpu;
	__u16 idle;
	__u64 cgroup_id;
};

/* As read(2) and bpf_perf_event_read_value() give it. */
struct reading {
	__u64 value, enabled_ns, running_ns;
};

/* Where a counter's readings come from, the cheapest first. */
enum count_source {
	FROM_CLOCK, /* cpu-clock needs no event, */
	FROM_SCHEDULER, /* nor does context-switches */
	FROM_SOFTWARE_EVENT, /* never multiplexed, so its times are the clock's */
	FROM_EVENT,
};

/* Events count these just after sched_switch, though they are the outgoing task's doing. */
enum late_tick { TICKS_IN_TIME, TICKS_AFTER_SWITCH, TICKS_AFTER_CGROUP_SWITCH };

enum count_loss { COUNT_MAP_FULL, COUNT_UNREADABLE, COUNT_SWITCH_MISSED, NR_COUNT_LOSSES };
