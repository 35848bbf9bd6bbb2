/*
 * Where each process had which code, and when.
 *
 * A round applies all its side-band before it unwinds, and a short process may fork, exec and end
 * within one. So an exec, or code mapped over other code, starts another space, and the earlier
 * ones stay for a moment. A space that a stack holds never changes, so any thread may read it.
 */
#pragma once

#include "record/stacks/files.h"

struct code_range {
	uint64_t start, end;
	uint64_t bias; /* an address less its offset in the file */
	struct code_file *file; /* NULL for anonymous memory */
};

enum { MAX_ROOT_FRAMES = 3 };

struct root_frames {
	size_t count;
	uint64_t addresses[MAX_ROOT_FRAMES]; /* outermost first */
};

struct code_space {
	uint64_t id, start_ns;
	unsigned int users;
	struct code_space *earlier;
	VECTOR(struct code_range) ranges; /* sorted and disjoint */
	struct root_frames roots[2]; /* of the main thread and the others; for the loop's thread */
};

struct spaces {
	struct code_files *files;
	struct map by_pid; /* of struct process_code */
	uint64_t last_id;
};

void spaces_init(struct spaces *spaces, struct code_files *files);
void spaces_release(struct spaces *spaces);

/* A COMM, FORK, EXIT or MMAP2, in order of time. */
void spaces_apply(struct spaces *spaces, const struct perf_event_header *record);
/* Every process is about to be described again, if it lives and matters. */
void spaces_doubt(struct spaces *spaces, uint64_t now_ns);
/* Forgets what ended or was replaced some seconds ago. */
void spaces_sweep(struct spaces *spaces, uint64_t now_ns);

/* NULL for an unknown process. It lasts until the next side-band, or while it is held. */
struct code_space *spaces_find(const struct spaces *spaces, pid_t pid, uint64_t time_ns);
/* The process and its ancestors, nearest first. Returns how many. */
size_t spaces_lineage(const struct spaces *spaces, pid_t pid, pid_t *pids, size_t max);

/* All three accept NULL. */
void code_space_hold(struct code_space *space);
void code_space_put(struct code_space *space);
const struct code_range *code_space_range_at(const struct code_space *space, uint64_t address);
