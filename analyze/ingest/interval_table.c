#include "analyze/ingest/interval_table.h"

#include <sys/param.h>

struct interval_table interval_table_open(struct recording *recording, struct segment *segment,
					  const char *kind, const char *columns)
{
	AUTO_FREE char *target = xasprintf("_%s_row (%s, row_id)", kind, columns);
	AUTO_FREE char *sql = xasprintf("SELECT max(row_id) FROM _%s_row", kind);
	sqlite3_stmt *last = store_query(recording->store, sql, NULL);
	int64_t next_id = (last ? sqlite3_column_int64(last, 0) : 0) + 1;

	return (struct interval_table){
		.recording = recording,
		.segment = segment,
		.kind = kind,
		.rows = store_inserter(recording->store, target),
		.next_id = next_id,
		.first_id = next_id,
	};
}

void interval_table_add(struct interval_table *table, struct cell *cells, size_t count)
{
	/* SQLite would give the same id faster, unless the segments before have been deleted. */
	bool needs_id = EXCHANGE(table->last_segment_id, table->segment->id) != table->segment->id;

	cells[count] = int_cell_if(needs_id, table->next_id++);
	inserter_add(table->rows, cells, count + 1);
}

void interval_table_end_note(struct interval_table *table, const struct note_rows *note)
{
	struct recording *recording = table->recording;

	if (table->first_id == table->next_id)
		return;

	int64_t start_ns = recording_time(recording, note->start_ns);
	int64_t end_ns = recording_time(recording, note->end_ns);
	struct inserter *rows = store_inserter(
		recording->store,
		"_interval (segment_id, kind, first_row, last_row, recording_id, start_ns, end_ns)");

	extent_cover(&table->segment->extent, MIN(start_ns, end_ns), MAX(start_ns, end_ns));
	INSERT(rows, int_cell(table->segment->id), text_cell(table->kind),
	       int_cell(table->first_id), int_cell(table->next_id - 1), int_cell(recording->id),
	       int_cell(start_ns), int_cell(end_ns));
	table->first_id = table->next_id;
}
