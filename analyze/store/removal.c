#include "analyze/store/removal.h"

#include <inttypes.h>

#include "analyze/store/dictionary.h"
#include "analyze/store/embedded.h"
#include "analyze/store/row_kinds.h"

static int remove_kind(sqlite3 *db, const struct row_kind *kind, const struct binding *segment,
		       struct error *err)
{
	/* A segment's rows of one kind are one range. */
	AUTO_FREE char *rows = xasprintf(
		"WITH own AS (SELECT * FROM _interval WHERE segment_id = :segment_id AND kind = '%s') "
		"DELETE FROM _%s_row WHERE row_id "
		"BETWEEN (SELECT min(first_row) FROM own) AND (SELECT max(last_row) FROM own)",
		kind->name, kind->name);
	AUTO_FREE char *sums = xasprintf(
		"DELETE FROM _%s_sum WHERE segment_id IN (:segment_id, :block_id)", kind->name);

	if (database_run_with(db, rows, segment, err))
		return -1;
	return kind->has_sums ? database_run_with(db, sums, segment, err) : 0;
}

int remove_segment(sqlite3 *db, int64_t segment_id, struct error *err)
{
	AUTO_FREE char *sql =
		xasprintf("SELECT parent_id FROM _segment WHERE segment_id = %" PRId64, segment_id);
	int64_t block_id;

	if (database_number(db, sql, &block_id, err))
		return -1;

	const struct binding *segment =
		BINDINGS(BIND_INT(":segment_id", segment_id), BIND_INT(":block_id", block_id));

	for (const struct row_kind *kind = row_kinds; kind->name; kind++)
		if (remove_kind(db, kind, segment, err))
			return -1;
	return database_run_with(db, embedded_text("schema/store/remove_segment.sql"), segment,
				 err);
}

int remove_recording(sqlite3 *db, int64_t recording_id, struct error *err)
{
	AUTO_FREE char *sql = xasprintf(
		"SELECT min(segment_id) FROM _segment WHERE recording_id = %" PRId64, recording_id);

	for (int64_t segment_id = -1; segment_id;)
		if (database_number(db, sql, &segment_id, err) ||
		    (segment_id && remove_segment(db, segment_id, err)))
			return -1;
	if (dictionary_release_rows(db, recording_id, err))
		return -1;
	return database_run_with(db, embedded_text("schema/store/remove_recording.sql"),
				 BINDINGS(BIND_INT(":recording_id", recording_id)), err);
}
