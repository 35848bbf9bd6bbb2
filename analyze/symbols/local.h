/*
 * Proofs that something on this machine is what the recording saw, for use where there is no build
 * id to compare.
 */
#pragma once

#include "analyze/symbols/symbols.h"

/* The recording was made on this machine, since it was last started. */
bool local_is_same_boot(const struct host *host);

enum local_file {
	LOCAL_SAME, /* the very file that was mapped, not written to since */
	LOCAL_OTHER, /* it was there during the recording, but another was mapped: a container's */
	LOCAL_UNKNOWN,
};

/* How an open file relates to a mapped one. */
enum local_file local_compare_file(const struct host *host, const struct binary_identity *mapped,
				   int fd);

/* An open perf-PID.map was written by the process that had this pid in the recording. */
bool local_is_jit_map_of(const struct host *host, uint32_t pid, int fd);
