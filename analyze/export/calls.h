/*
 * A profile's stacks reduced to what a flame graph shows: paths of names, from the thread's name
 * down to the sampled function. Stacks that differ only in their addresses become one path.
 */
#pragma once

#include "analyze/export/profile.h"

struct call_name {
	const char *text;
	/* NULL unless names are told apart by binary. The kind is a binary's, or "thread". */
	const char *dso, *kind;
};

struct call_path {
	const uint32_t *names; /* indexes into calls.names, outermost first */
	size_t depth;
	struct weight weight;
	size_t index; /* its place in calls.paths */
};

struct calls {
	VECTOR(struct call_name) names; /* distinct and sorted */
	VECTOR(struct call_path *) paths; /* in dictionary order */
	VECTOR(struct call_path *) path_of_tally; /* parallel to profile.tallies */
	struct map storage;
};

/* What to put before the thread's name. Equal texts must be one pointer, which lasts. */
typedef const char *root_namer(const struct origin *origin);

enum name_identity { NAMES_BY_TEXT, NAMES_BY_BINARY };

/* `name_root` may be NULL. The result borrows texts from the profile. */
struct calls calls_of(const struct profile *profile, root_namer *name_root,
		      enum name_identity identity);
void calls_release(struct calls *calls);

/* How many names two paths start with in common. */
size_t call_paths_shared(const struct call_path *a, const struct call_path *b);
