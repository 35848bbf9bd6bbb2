/*
 * What a cgroup's path says about its owner. systemd, the container runtimes and the schedulers
 * each name their directories by a pattern, so a path reads as a series of parts, outermost first:
 *
 *	/kubepods.slice /kubepods-pod0a1b_....slice /crio-3f9a....scope/container /worker
 *	 PART_SLICE	 PART_POD		     PART_CONTAINER		   PART_PLAIN
 *
 * Reading a whole path takes time in proportion to its length.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CONTAINER_ID_DIGITS = 64 };

enum part_role {
	PART_PLAIN, /* no pattern fits */
	PART_SLICE,
	PART_UNIT, /* of any other type */
	PART_POD, /* or what stands for one: an ECS task, a Nomad allocation */
	PART_CONTAINER, /* or a virtual machine, or a batch job */
	PART_MONITOR, /* watches the container that it is named after, from outside */
};

/* A piece of the path; len is 0 if there is none. */
struct span {
	const char *start;
	size_t len;
};

struct path_part {
	enum part_role role;
	struct span text; /* one or more whole directory names */
	struct span unit; /* the last of them that is a systemd unit, still escaped */
	/* A container or monitor has a kind ("docker", "conmon"), and an id or a name. */
	const char *kind;
	struct span id, name;
	/* A pod has these, and so has a container whose own directory names its pod. */
	const char *pod_kind;
	char pod_uid[CONTAINER_ID_DIGITS + 1]; /* with dashes, as the API spells it */
};

/* Replaces `part`, which starts as all zeros, with the next one. False at the end. */
bool path_next_part(const char *path, struct path_part *part);
