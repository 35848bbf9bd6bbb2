/*
 * The figures in a cgroup's control files, under one set of names for cgroup v2 and v1.
 *
 * Where a controller has a v1 hierarchy of its own, the cgroup with the same path there is read,
 * since container runtimes and systemd create the same paths in all hierarchies.
 */
#pragma once

#include "base/vector.h"
#include "cgroup/hierarchy.h"
#include "perfdata/resource_rows.h"

/* These go on from enum resource. */
enum figure {
	FIGURE_PERIODS = NR_RESOURCES,
	FIGURE_THROTTLED_PERIODS,
	FIGURE_THROTTLED_NS,
	FIGURE_QUOTA_NS,
	FIGURE_PERIOD_NS,
	FIGURE_DIRTY_BYTES,
	NR_FIGURES,
};

/* A total counts up from the cgroup's birth. The other figures are levels. */
static inline bool figure_is_total(unsigned int figure)
{
	return figure >= RESOURCE_PGSCAN && figure <= FIGURE_THROTTLED_NS;
}

typedef VECTOR(struct io_row) io_row_list;

struct figures {
	uint64_t present; /* a bit for each value that was found */
	uint64_t values[NR_FIGURES];
	io_row_list devices; /* totals, without a cgroup id */
};

enum controller {
	CONTROLLER_CPU,
	CONTROLLER_MEMORY,
	CONTROLLER_IO,
	CONTROLLER_PRESSURE,
	NR_CONTROLLERS,
};

struct control_mounts {
	int fds[NR_CONTROLLERS]; /* -1 where a controller is not mounted or not wanted */
	bool is_v1[NR_CONTROLLERS];
	size_t spare_descriptors; /* how many more files may stay open */
};

/* `wanted` has a bit for each controller. */
struct control_mounts control_mounts_open(const struct hierarchy *hierarchy, unsigned int wanted);
void control_mounts_close(struct control_mounts *mounts);

/* Whether the io controller of cgroup v2 is enabled below the root. */
bool control_files_have_io(const struct hierarchy *hierarchy);

/* Opening a file costs more than reading it, so those of a busy cgroup stay open. */
struct open_files {
	VECTOR(int) fds; /* -1 where a file is closed */
};

/* The details are those that seldom change unless the memory in use does. */
enum file_group { MAIN_FILES, MEMORY_DETAILS };

/* Both add what they find to `figures`. */
void control_files_read(struct control_mounts *mounts, const char *path, struct open_files *files,
			enum file_group group, struct figures *figures);
void control_files_read_totals(struct control_mounts *mounts, const char *path,
			       struct figures *figures);
void control_files_close(struct control_mounts *mounts, struct open_files *files);
