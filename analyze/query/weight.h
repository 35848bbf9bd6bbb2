/* How much a set of samples counts. */
#pragma once

#include <stdint.h>

struct weight {
	uint64_t samples, period;
};

/* A period stops at the largest integer that SQLite has. */
static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	if (__builtin_add_overflow(sum->period, more.period, &sum->period) ||
	    sum->period > INT64_MAX)
		sum->period = INT64_MAX;
}
