/* A process through which to look for a file. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum { MAX_NEIGHBOURS = 8 };

struct seeker {
	pid_t pid;
	uint64_t mounts, cgroup_id;
	pid_t neighbours[MAX_NEIGHBOURS]; /* others that may have the same root */
	size_t nr_neighbours;
};
