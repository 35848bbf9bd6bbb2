/*
 * The samples that the filters leave, summed by where they came from, their stack and, for a
 * timeline, their slice of time. The sums are made here, in one scan, because SQL's GROUP BY would
 * sort every sample. Texts are as stored, so untrusted, and NULL where unknown.
 */
#pragma once

#include "analyze/export/stacks.h"
#include "analyze/report/filters.h"

struct weight {
	uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

/* Events of the same name and unit in several recordings are one. */
struct profile_event {
	const char *name, *unit;
};

struct profile_cgroup {
	int64_t key;
	uint64_t id;
	const char *path, *label, *systemd_unit, *container_id, *container, *pod, *namespace;
};

struct origin {
	const struct profile_cgroup *cgroup; /* NULL if the samples carry no cgroup id */
	const char *host, *comm;
	uint32_t event; /* index into profile.events */
	uint32_t is_idle; /* as wide as leaves no padding, since this is a key */
};

/* The slice of a sample that has no time, or when no slices were asked for. */
#define NO_SLICE (-1)

struct tally {
	int64_t stack_id;
	uint32_t origin; /* index into profile.origins */
	int32_t slice;
	struct weight weight;
};

struct profile {
	VECTOR(struct profile_event) events; /* those with samples; the main one is first */
	VECTOR(struct profile_cgroup) cgroups; /* by key */
	VECTOR(struct origin) origins;
	VECTOR(struct tally) tallies;
	struct stacks *stacks;
	struct map texts;
};

/* Equal parts of the time axis of selected_recordings. */
struct slicing {
	int64_t start_ns, width_ns;
	int32_t count;
};

/* A time outside the slices goes to the nearest. */
int32_t slice_of(const struct slicing *slicing, int64_t axis_ns);

enum profile_events { MAIN_EVENT_ONLY, ALL_SELECTED_EVENTS };

/* `slicing` may be NULL. Says on standard error if no sample is left. */
struct profile *profile_read(sqlite3 *db, const struct filters *filters, enum profile_events events,
			     const struct slicing *slicing, struct error *err);
void profile_free(struct profile *profile);
DEFINE_AUTO(struct profile *, profile_free)
