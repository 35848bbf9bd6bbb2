/* Sums samples by group and sampled frame, since frames get their names only at the end. */
#pragma once

#include "analyze/ingest/events.h"
#include "base/numbering.h"

struct frame_sum {
	uint32_t group, frame;
	struct sum sum;
};

/* All zeros is an empty one. */
struct frame_sums {
	VECTOR(struct frame_sum) all; /* complete after frame_sums_settle() */
	/* The rest is private. */
	struct numbering numbers;
	size_t nr_pending;
	struct pending_sample {
		struct digest key;
		uint32_t group, frame;
		uint64_t period;
	} pending[64]; /* whose slots are on their way from memory */
};

void frame_sums_release(struct frame_sums *sums);
void frame_sums_add(struct frame_sums *sums, uint32_t group, uint32_t frame, uint64_t period);
void frame_sums_settle(struct frame_sums *sums);
