/*
 * What the page draws flame graphs from: one call tree for all cgroups, events and times, and
 * cells that say how much of which ended at each node. The page adds up the cells that are
 * selected.
 *
 * A tree that is too large loses its lightest branches. Their samples move to a node that stands
 * for all that was pruned there, so the weight of each node that remains is exact. Only if the
 * cells are still too many do the lightest of them move to such a node under the root. The heaviest
 * stacks of each cgroup that matters are spared both.
 */
#pragma once

#include "analyze/export/calls.h"

enum { DEFAULT_FLAME_FRAMES = 200000 };

struct flame_node {
	uint32_t depth; /* the root's is 0 */
	uint32_t name; /* index into flame.names */
};

struct flame_cell {
	uint32_t group; /* index into flame.groups */
	int32_t run;
	uint32_t node;
	float importance; /* private */
	struct weight weight;
};

/* The samples of one event in one cgroup. */
struct flame_group {
	const struct sample_owner *owner;
	uint64_t event;
};

struct flame {
	VECTOR(struct call_name) names; /* the root's kind is "root"; that of a cut, "pruned" */
	VECTOR(struct flame_node) nodes; /* in preorder */
	VECTOR(struct flame_group) groups;
	VECTOR(struct flame_cell) cells; /* sorted by their members, in order */
	size_t nr_frames, nr_pruned; /* nodes below the root before pruning, and those it took */
	size_t nr_pruned_cells;
};

/* Keeps at most `max_frames`. Frees the profile's tallies on the way, to make room. */
struct flame flame_of(struct profile *profile, size_t max_frames);
void flame_release(struct flame *flame);

/* Whether two cells differ in nothing but their node and weight. */
static inline bool flame_same_run(const struct flame_cell *a, const struct flame_cell *b)
{
	return a->group == b->group && a->run == b->run;
}
