/*
 * Turns the totals in control files into rows for an interval.
 *
 * A reading covers the cgroups that were active, their ancestors, which may hold the limits, and
 * those that had not come to rest at the last reading. What happens to a cgroup at rest is counted
 * in its next reading. This module knows nothing of the session, so any thread may run it.
 */
#pragma once

#include "base/map.h"
#include "perfdata/note.h"
#include "record/meters/control_files.h"

struct reading {
	VECTOR(struct throttling_row) throttling;
	VECTOR(struct resource_row) resources;
	io_row_list io;
	size_t nr_without_growth; /* cgroups whose totals were read for the first time */
	bool walk_failed;
	struct error walk_error;
};

void reading_release(struct reading *reading);

struct readings;

/* Notes the totals of the newest cgroups. `controllers` has a bit for each one to read. */
struct readings *readings_new(const struct hierarchy *hierarchy, unsigned int controllers);
void readings_free(struct readings *readings);

/* `active` is a set of cgroup ids. Fills an empty `reading`. */
void readings_take(struct readings *readings, const struct map *active, struct reading *reading);
