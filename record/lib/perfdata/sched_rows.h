/* The rows of the notes about sleeps and waits. docs/format.md is the specification. */
#pragma once

#include <stdint.h>
#include <string.h>

enum sleep_flags {
	SLEEP_GOES_ON = 1, /* the thread's next sample is a later piece of the same sleep */
	SLEEP_CONTINUED = 2, /* an earlier piece has been written, perhaps in an earlier file */
	SLEEP_BEGAN_BEFORE = 4, /* the recording saw only its later part */
};

/*
 * What a sample of offcpu-time has no field for. The row precedes its sample in the file, and is
 * followed by `chain_len` words: the waker's call chain.
 */
struct sleep_row {
	uint64_t tid, time_ns, period; /* those of the sample */
	uint64_t start_ns; /* of its first sleep, or of its piece */
	uint64_t count; /* of the sleeps that have their first piece in it */
	uint64_t max_ns; /* the longest of its sleeps, with any earlier pieces */
	uint64_t flags;
	uint64_t waker_cgroup_id; /* 0 unless a task ended the sleeps */
	uint64_t waker_pid, waker_tid;
	uint64_t waker_comm[2];
	uint64_t chain_len;
};

/* The waits that ended in the interval, and lasted from low_ns to just under high_ns. */
struct wait_bucket_row {
	uint64_t cgroup_id;
	uint64_t low_ns, high_ns;
	uint64_t count, max_ns;
};

/* In a row, a comm is its 16 bytes as they are, padded with NULs. */
static inline void comm_to_words(const void *comm, uint64_t words[2])
{
	memcpy(words, comm, 2 * sizeof(*words));
}
