/*
 * Proofs that something on this machine is what the recording saw, for use where there is no build
 * id to compare.
 */
#pragma once

#include "analyze/symbols/identity.h"
#include "perfdata/host.h"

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

/* `perf inject -j` puts each function of a jitdump into an ELF file, and makes up its mapping. */
bool is_injected_path(const char *path);

/* The jitdump that a process had mapped, or -1. */
int local_open_jit_dump(const struct host *host, uint32_t pid,
			const struct binary_identity *mapped);

struct local_map {
	int fd; /* -1, and the rest is zero, if there is none */
	char *path;
	bool is_late; /* it was written to after the recording */
};

/*
 * The perf map of the last process that had this pid in the recording, and code at `address`.
 * With `must_live`, a map in our own /tmp does not count once the process is gone.
 */
struct local_map local_find_jit_map(const struct host *host, uint32_t pid, uint64_t address,
				    bool must_live);
