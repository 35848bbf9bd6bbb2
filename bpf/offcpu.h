/* Between offcpu.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

enum { MAX_FRAMES = 127 }; /* of the kernel's stack, and again of the user's */

/* The short sleeps of one thread in one place. */
struct sleep_key {
	generation_t generation;
	__u32 tid;
	__u64 cgroup_id;
	__u64 stack_hash;
};

struct sleep_sum {
	__u64 length_ns;
	__u64 end_ns; /* of the last sleep */
};

/*
 * A message ends after its last frame. With a generation in its key, it is the first sleep of a
 * sum, and later ones are added up in the map; without, it is a sample by itself.
 */
struct sleep_message {
	struct sleep_key key;
	struct sleep_sum sum;
	__u32 pid, cpu;
	__u32 nr_user_frames, nr_kernel_frames;
	__u64 frames[2 * MAX_FRAMES]; /* the user's, then the kernel's; each innermost first */
};

#define SLEEP_HEAD_SIZE __builtin_offsetof(struct sleep_message, frames)

enum sleep_loss { SLEEP_NOT_STORED, SLEEP_NOT_SENT, NR_SLEEP_LOSSES };
