/* Sums of samples by group and by a second number, such as a symbol. There can be millions. */
#pragma once

#include "analyze/ingest/events.h"
#include "base/numbering.h"

struct pair_sum {
	uint32_t group, item;
	struct sum sum;
};

/* All zeros is an empty one. */
struct pair_sums {
	VECTOR(struct pair_sum) all; /* complete after pair_sums_settle() */
	/* The rest is private. */
	struct numbering numbers;
	size_t nr_pending;
	struct pair_sum pending[NUMBERING_BATCH];
};

void pair_sums_release(struct pair_sums *sums);
void pair_sums_add(struct pair_sums *sums, uint32_t group, uint32_t item, struct sum more);
void pair_sums_settle(struct pair_sums *sums);
