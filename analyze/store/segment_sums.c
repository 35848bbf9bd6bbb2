#include "analyze/store/segment_sums.h"

#include "analyze/store/embedded.h"

int segment_sums_redo(sqlite3 *db, int64_t recording_id, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare_with(
		db,
		"SELECT segment_id, first_sample_id, last_sample_id FROM _segment "
		"WHERE :id IN (recording_id, 0) AND recording_id NOT NULL AND is_summed "
		"AND segment_id > :last ORDER BY segment_id LIMIT 1",
		BINDINGS(BIND_INT(":id", recording_id), BIND_INT(":last", 0)), err);
	int status = -1;

	while (query && (status = database_step(query, err)) > 0) {
		int64_t id = sqlite3_column_int64(query, 0);
		int64_t first = sqlite3_column_int64(query, 1),
			last = sqlite3_column_int64(query, 2);
		const struct binding *segment =
			BINDINGS(BIND_INT(":segment_id", id), BIND_INT(":first_sample_id", first),
				 BIND_INT(":last_sample_id", last));

		/* No table can be dropped while a query is under way. */
		sqlite3_reset(query);
		database_bind(query, BINDINGS(BIND_INT(":last", id)));
		if (database_run_with(db, embedded_text("schema/store/sum_names.sql"), segment,
				      err) ||
		    database_run_with(db, embedded_text("schema/store/sum_sleeps.sql"), segment,
				      err) ||
		    database_run_with(db, embedded_text("schema/store/sum_blame.sql"), segment,
				      err) ||
		    database_run_with(db, embedded_text("schema/store/classify_sleeps.sql"),
				      segment, err))
			return -1;
	}
	return status;
}
