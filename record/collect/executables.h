/*
 * The files that processes map for execution.
 *
 * A file that cgrec sees under its own path, or that is in the cache, needs nothing. Any other is
 * opened as soon as it is mapped, because its process may be gone by the time a sample shows that
 * it matters, and is copied only then. Wherever a candidate is found, it counts only if it has the
 * mapping's build id or, lacking that, its inode.
 */
#pragma once

#include "perfdata/sideband.h"
#include "record/collect/channel.h"
#include "record/collect/keeper.h"

struct executable;

struct executables {
	struct keeper *keeper; /* or NULL, to keep none */
	struct channel *channel;
	struct diagnostics *diagnostics;
	struct map by_identity; /* of struct executable * */
};

/* Where a process has a file. */
struct code_range {
	struct executable *file;
	uint64_t start, end;
};

struct executable *executables_get(struct executables *executables,
				   const struct mmap_record *record);

/* Whether it is yet to be found. */
bool executable_is_missing(const struct executable *file);

/* Both do nothing for a file that is not missing. The second needs only a shared root. */
void executables_seek_mapped(struct executables *executables, const struct code_range *mapping,
			     pid_t pid);
void executables_seek_beside(struct executables *executables, struct executable *file, pid_t pid);

/* A process that maps it was sampled: keep it and note its build id, now or once it is found. */
void executables_want(struct executables *executables, struct executable *file);

/* Spares it from the next sweep, unless nothing is left to do for it. True once for each `user`. */
bool executable_retain(struct executable *file, const void *user);
void executables_sweep(struct executables *executables);

void executables_begin_file(struct executables *executables);
/* Counts those that were wanted and never found. */
void executables_finish(struct executables *executables);
