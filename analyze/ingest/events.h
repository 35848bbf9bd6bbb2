/* The recording's events: what kind each is, its name, and its totals. */
#pragma once

#include "analyze/ingest/tracepoints.h"
#include "analyze/store/recording.h"
#include "perfdata/metadata.h"

struct sum {
	int64_t samples, period;
};

static inline void sum_add(struct sum *sum, struct sum more)
{
	sum->samples += more.samples;
	add_saturating(&sum->period, more.period);
}

typedef VECTOR(struct sum) sum_vector;

/* The sum at an index, for which the vector grows. */
static inline struct sum *sum_at(sum_vector *sums, size_t index)
{
	while (sums->len <= index)
		vector_add(sums, (struct sum){ 0 });
	return &sums->items[index];
}

/* The samples of one event and owner. Sums are kept by the group's number in its segment. */
struct sample_group {
	int64_t event_key, owner_key;
};

typedef VECTOR(struct sample_group) group_vector;

static inline int64_t event_key(const struct recording *recording, uint32_t index)
{
	return recording->first.event + index;
}

/* Writes the table `events`. `totals` is by event index, and may be shorter. */
void events_store(struct recording *recording, const struct metadata *metadata,
		  struct tracepoints *tracepoints, const sum_vector *totals);
