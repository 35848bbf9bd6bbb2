/*
 * The stacks of a database, in memory: a stack lists frames, a frame lies in a symbol, and a symbol
 * in a binary. Each table is scanned once, which is many times faster than asking the view
 * `stack_frames` stack by stack. Texts are as stored, so untrusted, and NULL where unknown.
 */
#pragma once

#include "analyze/store/database.h"
#include "base/map.h"

struct stored_binary {
	int64_t id;
	const char *dso, *build_id, *kind;
};

struct stored_symbol {
	int64_t id;
	const struct stored_binary *binary;
	const char *name;
	const char *label; /* for people: the name, else [the binary's name], else [unknown] */
};

struct stored_frame {
	int64_t id;
	const struct stored_symbol *symbol;
	uint64_t offset;
	const char *file;
	uint32_t line;
	bool inlined; /* into the next frame of a stack */
};

struct stored_trunk {
	int64_t id;
	uint32_t start, depth; /* of its part of `links` */
};

/* The inner frames are its own, the others its trunk's. */
struct stored_stack {
	int64_t id;
	uint32_t depth, nr_own;
	uint32_t own_start, trunk_start; /* in `links` */
};

/* Every vector but `links` is in the order of its ids. */
struct stacks {
	VECTOR(struct stored_binary) binaries;
	VECTOR(struct stored_symbol) symbols;
	VECTOR(struct stored_frame) frames;
	VECTOR(struct stored_trunk) trunks;
	VECTOR(struct stored_stack) stacks;
	VECTOR(uint32_t) links; /* indexes into `frames` */
	struct map texts; /* equal texts are one pointer */
};

/* Reads the stacks with ids from `first` to `last`; 0 and INT64_MAX take all. */
struct stacks *stacks_read(sqlite3 *db, int64_t first, int64_t last, struct error *err);
void stacks_free(struct stacks *stacks);
DEFINE_AUTO(struct stacks *, stacks_free)

/* For an id that names none, such as the 0 that a NULL is read as, a stack of depth 0. */
const struct stored_stack *stacks_find(const struct stacks *stacks, int64_t stack_id);

/* An index into `frames`. Depth 0 is the innermost. */
static inline uint32_t stacks_link(const struct stacks *stacks, const struct stored_stack *stack,
				   size_t depth)
{
	return stacks->links
		.items[depth < stack->nr_own ? stack->own_start + depth :
					       stack->trunk_start + depth - stack->nr_own];
}

static inline const struct stored_frame *
stacks_frame(const struct stacks *stacks, const struct stored_stack *stack, size_t depth)
{
	return &stacks->frames.items[stacks_link(stacks, stack, depth)];
}
