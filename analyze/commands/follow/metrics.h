/*
 * --metrics: counters for node_exporter's textfile collector.
 *
 * They are rows of the database, and change in the same transactions as the data. So they go on
 * after a restart, count nothing twice, and do not fall when old data is deleted. The SQL is in
 * schema/follow/. Every function accepts NULL, for a follower without metrics.
 */
#pragma once

#include "analyze/ingest/ingest.h"

/* `path` outlives the result. */
struct metrics *metrics_new(sqlite3 *db, const char *path, struct error *err);
void metrics_free(struct metrics *metrics);

/* In the recording's first transaction. `replaced_id` is as for recording_begin(). */
int metrics_begin_recording(struct metrics *metrics, int64_t replaced_id, struct error *err);

/* Before each commit. */
int metrics_add(struct metrics *metrics, const struct recording *recording,
		struct ingest_progress progress, struct error *err);

int metrics_count_skipped_file(struct metrics *metrics, struct error *err);

/*
 * Replaces the file if the counters have changed, or its lag is out of date. While `is_behind`,
 * does so only every few seconds. A failure is only a warning.
 */
void metrics_publish(struct metrics *metrics, bool is_behind);
