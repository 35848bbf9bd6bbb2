/* One process, from its fork or exec on: where it has code, and what its samples need of that. */
#pragma once

#include "cgroup/hierarchy.h"
#include "record/collect/executables.h"
#include "record/collect/jit_notes.h"

/* What all processes share. */
struct watch_commons {
	const struct hierarchy *hierarchy; /* or NULL */
	struct executables executables;
	struct jit_commons jit;
	bool proc_is_ours; /* else /proc/PID is another process, with another JIT map */
};

struct code_range {
	uint64_t start, end;
	struct code_mapping *mapping; /* NULL among the JIT ranges */
	uint64_t replaced_ns; /* or 0 */
	uint64_t unproven_ns; /* when a file was opened that may be a later mapping's; or 0 */
};

struct watched {
	struct seeker seeker;
	pid_t parent_pid;
	uint64_t born_ns;
	uint64_t ended_ns; /* by this time; 0 while it lives */
	struct watched *predecessor; /* under the same pid, whose samples may still come; or NULL */
	bool follows_jit; /* see jit_file_open() */
	bool is_described; /* its last records describe it, and did not come from the kernel */
	uint64_t described_at_ns; /* the time of those records */
	bool in_round, is_sampled, is_busy, knows_mounts;

	VECTOR(struct code_range) ranges; /* oldest first */
	VECTOR(struct code_range) jit_ranges; /* sorted and apart */
	VECTOR(uint64_t) addresses; /* sampled in this round */
	size_t nr_sought; /* of `ranges` */
	unsigned int nr_text_searches;
	bool has_new_dump, has_sought_jit;
	struct jit_notes *jit; /* or NULL */
};

/* Frees its predecessors too. */
void watched_free(struct watched *process);

/* `time_ns` is the record's; `described_ns` is a time at which a described process was alive. */
void watched_map(struct watched *process, struct watch_commons *commons,
		 const struct mmap_record *record, uint64_t time_ns, uint64_t described_ns);
void watched_inherit(struct watched *child, const struct watched *parent);
/* Samples may still lie in them for a while. */
void watched_replace_mappings(struct watched *process, uint64_t time_ns);
void watched_drop_mappings(struct watched *process, uint64_t replaced_before_ns);

/* Opens what may be gone by the time a sample needs it. */
void watched_hold_files(struct watched *process, struct watch_commons *commons);
/* Opens the JIT map or dump if need be, and sees how far it has grown. */
void watched_look_at_jit(struct watched *process, struct watch_commons *commons);
void watched_want(struct watched *process, struct watch_commons *commons, uint64_t address);
/* Decides on the unproven files. All records up to `known_ns` have come. */
void watched_prove(struct watched *process, struct watch_commons *commons, uint64_t known_ns);
