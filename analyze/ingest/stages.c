/* When the stages give their rows to the store: at the end of a segment, and at a commit. */
#include "analyze/ingest/stages.h"

#include "analyze/store/segment_sums.h"

static void store_segment(struct stages *stages, bool is_at_end)
{
	if (is_at_end) {
		sample_table_end_segment(stages->table);
		counts_end_segment(stages->counts);
		measures_end_segment(stages->measures);
	} else {
		sample_table_catch_up(stages->table);
	}
	segment_store(&stages->segment, stages->recording, is_at_end);
	frame_rows_store_binaries(stages->frame_rows);
	sleeps_classify(stages->sleeps);
	if (is_at_end)
		sleeps_sum(stages->sleeps, &stages->segment);
}

void stages_make_room(struct stages *stages, uint64_t clock_ns)
{
	if (!segment_is_full(&stages->segment, stages->recording, clock_ns))
		return;
	sample_queue_flush(stages->queue);
	if (!sample_table_is_whole(stages->table))
		return;
	store_segment(stages, true);
	stages->segment = segment_open(stages->recording);
}

int stages_store(struct stages *stages, bool is_last, struct error *err)
{
	struct recording *recording = stages->recording;

	sample_queue_flush(stages->queue);

	bool is_renamed = is_last && frame_rows_revise(stages->frame_rows);

	store_segment(stages, is_last);
	tasks_store(&stages->tasks, recording);
	events_store(recording, stages->metadata, stages->tracepoints,
		     sample_table_totals(stages->table));
	if (is_last)
		frame_rows_share(stages->frame_rows);
	if (!is_renamed)
		return 0;
	stack_rows_void_signatures(stages->stack_rows);
	return store_flush(recording->store, err) ?:
		       segment_sums_redo(recording->db, recording->id, err);
}
