/* Between waits.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

/* What a thread waited for: the cgroup that held its CPU, or one of these, which no id reaches. */
#define HOLDER_IDLE 0ULL
#define HOLDER_QUOTA (~0ULL)
#define HOLDER_OTHERS (~1ULL) /* neighbours that are not told apart */

struct holder {
	__u64 id;
	__u64 comm[2]; /* the process, if it is in the root cgroup; else zeros */
};

/* The value is a __u64 of nanoseconds. */
struct wait_key {
	generation_t generation;
	__u32 unused;
	__u64 cgroup_id;
	struct holder holder;
};

/*
 * The histogram of whole waits has two buckets for each power of two: bucket 0 is below
 * FIRST_BUCKET_NS, and the next ones begin at 1, 1.5, 2, 3, 4, 6, ... times that.
 */
#define FIRST_BUCKET_BITS 10
#define FIRST_BUCKET_NS (1ULL << FIRST_BUCKET_BITS)

struct bucket_key {
	generation_t generation;
	__u32 bucket;
	__u64 cgroup_id;
};

struct bucket {
	__u64 count, max_ns;
};

static inline __u64 bucket_low_ns(__u32 bucket)
{
	return bucket ? (FIRST_BUCKET_NS / 2 * (3 - bucket % 2)) << (bucket - 1) / 2 : 0;
}

enum wait_loss {
	WAIT_NOT_STORED,
	WAIT_MAP_FULL,
	WAIT_HOLDER_DROPPED,
	WAIT_ESTIMATED,
	WAIT_SWITCH_MISSED,
	NR_WAIT_LOSSES,
};
