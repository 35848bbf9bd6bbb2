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

static inline int64_t event_key(const struct recording *recording, uint32_t index)
{
	return recording->first.event + index;
}

/* Writes the table `events`. `totals` has one sum per event. */
void events_store(struct recording *recording, const struct metadata *metadata,
		  struct tracepoints *tracepoints, const struct sum *totals);
