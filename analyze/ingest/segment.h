/* The segment that rows are being added to: about a minute of the recording. */
#pragma once

#include "analyze/store/recording.h"

/* The times that something covers, in the recording's time. All zeros covers nothing. */
struct extent {
	bool has_times, has_untimed;
	int64_t start_ns, end_ns;
};

static inline void extent_cover(struct extent *extent, int64_t start_ns, int64_t end_ns)
{
	if (!extent->has_times || start_ns < extent->start_ns)
		extent->start_ns = start_ns;
	if (!extent->has_times || end_ns > extent->end_ns)
		extent->end_ns = end_ns;
	extent->has_times = true;
}

static inline void extent_add_sample(struct extent *extent, struct cell time)
{
	if (time.type == SQLITE_NULL)
		extent->has_untimed = true;
	else
		extent_cover(extent, time.integer, time.integer + (time.integer < INT64_MAX));
}

static inline void extent_add(struct extent *extent, const struct extent *more)
{
	extent->has_untimed |= more->has_untimed;
	if (more->has_times)
		extent_cover(extent, more->start_ns, more->end_ns);
}

struct segment {
	int64_t id, first_sample_id, first_context_id;
	struct extent extent;
};

struct segment segment_open(struct recording *recording);

/* Whether something at this time of the file's clock belongs in the next segment. */
bool segment_is_full(const struct segment *segment, const struct recording *recording,
		     uint64_t clock_ns);

/* Writes its row, or brings it up to date. */
void segment_store(const struct segment *segment, struct recording *recording, bool is_summed);
