/*
 * What the page draws flame graphs from: one call tree for all cgroups, events and times, and
 * cells that say how much of which ended at each node. The page adds up the cells that are
 * selected.
 *
 * A tree that is too large loses its lightest branches. Their samples move to a node that stands
 * for all that was pruned there, so the weight of each node that remains is exact.
 */
#pragma once

#include "analyze/export/calls.h"

/* Samples are in the cgroup with a positive key, or in one of these. */
enum { CGROUP_NONE = 0, CGROUP_IDLE = -1 };

struct flame_node {
	uint32_t depth; /* the root's is 0 */
	uint32_t name; /* index into flame.names */
};

struct flame_cell {
	int64_t cgroup_key;
	uint32_t event;
	int32_t slice;
	uint32_t node;
	struct weight weight;
};

struct flame {
	VECTOR(struct call_name) names; /* the root's kind is "root"; that of a cut, "pruned" */
	VECTOR(struct flame_node) nodes; /* in preorder */
	VECTOR(struct flame_cell) cells; /* sorted by their members, in order */
	size_t nr_frames, nr_pruned; /* nodes below the root before pruning, and those it took */
};

/* Keeps at most `max_frames`, and fewer if the cells would be too many for a browser. */
struct flame flame_of(const struct profile *profile, size_t max_frames);
void flame_release(struct flame *flame);

/* Whether two cells differ in nothing but their node and weight. */
static inline bool flame_same_run(const struct flame_cell *a, const struct flame_cell *b)
{
	return a->cgroup_key == b->cgroup_key && a->event == b->event && a->slice == b->slice;
}
