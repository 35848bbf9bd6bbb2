/* Stacks as lists of names. Those that differ only in their addresses have one shape. */
#pragma once

#include "analyze/query/stacks.h"

struct shape {
	const uint32_t *names; /* outermost first */
	uint32_t depth;
	uint32_t number; /* private */
};

struct shapes {
	VECTOR(struct shape) all; /* in dictionary order, so the empty one is first */
	uint32_t *of_stack; /* indexes into `all`, parallel to stacks.stacks */
	VECTOR(uint32_t) names; /* private */
};

/* `name_of_frame` is parallel to stacks.frames. */
struct shapes shapes_of(const struct stacks *stacks, const uint32_t *name_of_frame);
void shapes_release(struct shapes *shapes);

/* How many names two shapes start with in common. */
static inline uint32_t shapes_shared(const struct shape *a, const struct shape *b)
{
	uint32_t shared = 0, most = a->depth < b->depth ? a->depth : b->depth;

	while (shared < most && a->names[shared] == b->names[shared])
		shared++;
	return shared;
}
