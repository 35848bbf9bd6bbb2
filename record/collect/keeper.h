/*
 * Puts files into perf's build-id cache: by a link or a reflink where that is safe, else by copying
 * a piece at a time. A file appears there whole and checked, or not at all.
 *
 * Containers choose their paths, so programs do not go under those, as perf's own do, but into one
 * folder, whose size room.h limits. perf finds them all the same, through their links.
 */
#pragma once

#include "elf/build_id.h"
#include "record/collect/needs.h"

struct keeper *keeper_new(uint64_t budget_bytes);
void keeper_begin_file(struct keeper *keeper, const struct recording_place *place);
const char *keeper_root(const struct keeper *keeper);

struct copy {
	int fd; /* the source; copy_release() closes it */
	uint64_t size; /* 0: up to the source's end */
	const char *name; /* CACHED_* */
	struct build_id id;
	/* For a program or its debug file: the program's fingerprint, and who is charged. */
	uint64_t fingerprint, owner;
	bool is_packaged; /* see is_packaged_path() */
	const char
		*folder; /* for the kernel's files: from the cache's root to the entry's parent */
	uint64_t done;
	/* The rest is private. */
	char *partial_path;
	int partial_fd;
};

/* Returns 1 while there is more to do, and 0 once the file is in the cache. */
int keeper_step(struct keeper *keeper, struct copy *copy, struct error *err);
void copy_release(struct copy *copy);
