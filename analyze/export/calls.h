/*
 * A profile's stacks reduced to what a flame graph shows: paths of names, from the thread's name
 * down to the sampled function. Stacks that differ only in their addresses become one path.
 */
#pragma once

#include "analyze/export/shapes.h"
#include "analyze/query/profile.h"

struct call_name {
	const char *text;
	/* NULL unless names are told apart by binary. The kind is a frame's, or "thread". */
	const char *dso, *kind;
};

/* The names before a stack's: the root's, if any, and the thread's. */
struct call_head {
	uint32_t names[2], depth;
};

struct call_path {
	const struct call_head *head;
	const struct shape *shape;
	struct weight weight;
};

struct calls {
	VECTOR(struct call_name) names; /* distinct and sorted */
	VECTOR(struct call_path) paths; /* in dictionary order */
	uint32_t *path_of_tally; /* indexes into `paths`, parallel to profile.tallies */
	/* The rest is private. */
	VECTOR(struct call_head) heads;
	struct shapes shapes;
};

/* What to put before the thread's name. Equal texts must be one pointer, which lasts. */
typedef const char *root_namer(const struct origin *origin);

enum name_identity { NAMES_BY_TEXT, NAMES_BY_BINARY };

/* `name_root` may be NULL. The result borrows texts from the profile, whose stacks it empties. */
struct calls calls_of(struct profile *profile, root_namer *name_root, enum name_identity identity);
void calls_release(struct calls *calls);
/* Frees all but `names` and `path_of_tally`. */
void calls_forget_paths(struct calls *calls);

static inline size_t call_path_depth(const struct call_path *path)
{
	return path->head->depth + path->shape->depth;
}

/* An index into calls.names. Depth 0 is the outermost. */
static inline uint32_t call_path_name(const struct call_path *path, size_t depth)
{
	const struct call_head *head = path->head;

	return depth < head->depth ? head->names[depth] : path->shape->names[depth - head->depth];
}

/* How many names a path starts with in common with the one before it, which may be NULL. */
size_t call_paths_shared(const struct call_path *before, const struct call_path *path);
