/* Between waits.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

/* What a thread waited for: the cgroup that held its CPU, or one of these, which no id reaches. */
#define HOLDER_IDLE 0ULL
#define HOLDER_QUOTA (~0ULL)

/* The value is a __u64 of nanoseconds. */
struct wait_key {
	generation_t generation;
	__u32 unused;
	__u64 cgroup_id;
	__u64 holder;
};

enum wait_loss {
	WAIT_NOT_STORED,
	WAIT_MAP_FULL,
	WAIT_ESTIMATED,
	WAIT_SWITCH_MISSED,
	NR_WAIT_LOSSES,
};
