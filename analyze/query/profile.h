/*
 * The samples that the filters leave, summed by where they came from, their stack and, for a
 * timeline, their time. The sums are made here, in one scan, because SQL's GROUP BY would sort
 * every sample.
 *
 * A sum for every stack in every slice can be too many. Stacks are then summed over runs of several
 * slices, and only the totals of each owner keep the fine slices.
 */
#pragma once

#include "analyze/query/samples.h"
#include "analyze/query/slicing.h"
#include "analyze/query/stacks.h"
#include "analyze/query/weight.h"
#include "base/numbering.h"

struct origin {
	const struct sample_owner *owner;
	const char *comm;
	uint64_t event; /* index into reader.events; as wide as leaves no padding in this key */
};

/* The slice of a sample that has no time, or when no slices were asked for. */
#define NO_SLICE (-1)

struct tally {
	int64_t stack_id;
	uint32_t origin; /* index into profile.origins */
	int32_t run; /* the slice divided by profile.slices_per_run, or NO_SLICE */
	struct weight weight;
};

/* The key of a sum of periods on the timeline. */
struct point {
	const struct sample_owner *owner;
	uint32_t event;
	int32_t slice;
};

struct profile {
	struct sample_reader reader;
	VECTOR(struct origin) origins;
	VECTOR(struct tally) tallies;
	struct map points; /* from a struct point to its uint64_t; only if there are slices */
	int32_t slices_per_run;
	struct stacks *stacks; /* after profile_finish() */
	/* The rest is private. */
	struct map origin_numbers;
	struct numbering numbering; /* of the tallies, less their weights */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_AUTO(struct profile *, profile_free)

/* Where the samples of a profile_add() go in time: into `slicing`, or else all into `slice`. */
struct placement {
	const struct slicing *slicing;
	int32_t slice;
};

int profile_add(struct profile *profile, sqlite3 *db, const struct filters *filters,
		enum sample_choice events, struct placement placement, struct error *err);
/* Reads the stacks. */
int profile_finish(struct profile *profile, sqlite3 *db, const struct filters *filters,
		   struct error *err);

/* All of that, without times. */
struct profile *profile_read(sqlite3 *db, const struct filters *filters, enum sample_choice events,
			     struct error *err);
