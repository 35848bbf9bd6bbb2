#include "analyze/ingest/segment.h"

#include "base/clock.h"

/* A little over a minute, so that a file of `cgrec --rotate 60` is one segment. */
#define SEGMENT_NS (64 * NSEC_PER_SEC)

/* This bounds the memory for its sums. */
enum { MAX_SAMPLES = 2 << 20 };

struct segment segment_open(struct recording *recording)
{
	return (struct segment){ .id = recording->next.segment++,
				 .first_sample_id = recording->next.sample,
				 .first_context_id = recording->next.context };
}

bool segment_is_full(const struct segment *segment, const struct recording *recording,
		     uint64_t clock_ns)
{
	uint64_t start_ns = recording->start_ns + segment->extent.start_ns;

	return recording->next.sample - segment->first_sample_id >= MAX_SAMPLES ||
	       (segment->extent.has_times && clock_ns > start_ns &&
		clock_ns - start_ns > SEGMENT_NS);
}

void segment_store(const struct segment *segment, struct recording *recording, bool is_summed)
{
	const struct extent *extent = &segment->extent;
	struct inserter *rows = store_replacer(
		recording->store,
		"_segment (segment_id, recording_id, is_summed, unix_start_ns, unix_end_ns, start_ns, "
		"end_ns, has_untimed, first_sample_id, last_sample_id, first_context_id, "
		"last_context_id)");

	INSERT(rows, int_cell(segment->id), int_cell(recording->id), int_cell(is_summed),
	       extent->has_times ? recording_unix_cell(recording, extent->start_ns) : null_cell(),
	       extent->has_times ? recording_unix_cell(recording, extent->end_ns) : null_cell(),
	       int_cell_if(extent->has_times, extent->start_ns),
	       int_cell_if(extent->has_times, extent->end_ns), int_cell(extent->has_untimed),
	       int_cell(segment->first_sample_id), int_cell(recording->next.sample - 1),
	       int_cell(segment->first_context_id), int_cell(recording->next.context - 1));
}
