/* What a file must say about a process before its samples make sense. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "perfdata/format.h"

enum { COMM_SIZE = 16 };

struct thread {
	uint32_t tid;
	uint64_t ended_ns; /* 0 while it lives */
	char comm[COMM_SIZE];
};

/* A PERF_RECORD_MMAP2 between its header and its path. */
struct mmap2_body {
	uint32_t pid, tid;
	uint64_t start, len, pgoff;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, unused[3];
			uint8_t build_id[MAX_BUILD_ID_SIZE];
		};
	};
	uint32_t prot, flags;
};

struct mapping {
	uint16_t misc;
	struct mmap2_body body;
	char *path;
};

struct process {
	uint32_t pid, parent_pid;
	uint64_t born_ns; /* its fork or last exec; 0 if that was before the recording */
	VECTOR(struct thread) threads;
	/* Oldest first; a later one may cover part of an earlier. */
	VECTOR(struct mapping) mappings;
	size_t nr_read_mappings; /* how many it had when /proc was last read */
	bool mappings_denied; /* by /proc */

	bool in_file; /* the current file describes it, and gets its side-band */
	bool denial_told; /* in the current file */
	uint64_t sampled_round;
};

/* Takes the place of the device and the inode, if it is known. */
void mapping_set_build_id(struct mapping *mapping, const struct build_id *id);

/* Forgets the threads and the mappings. */
void process_clear(struct process *process);

struct thread *process_find_thread(const struct process *process, uint32_t tid);
/* Adds the thread, or brings it back to life, under that name. */
void process_name_thread(struct process *process, uint32_t tid, const char *comm);
void process_forget_threads(struct process *process, uint64_t ended_before_ns);
bool process_lives(const struct process *process);

/* Copies the mapping, and forgets those that it covers. */
void process_map(struct process *process, const struct mapping *mapping);
/* /proc has no build ids. This takes them from the mappings that `known` has in the same places. */
void process_take_build_ids(struct process *process, const struct process *known);
/* Copies a mapping that covers no other, or is to be replayed in order. */
void process_append_mapping(struct process *process, const struct mapping *mapping);
