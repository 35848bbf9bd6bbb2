/* The table of one kind of row, and the rows of _interval that find them by time. */
#pragma once

#include "analyze/ingest/segment.h"
#include "perfdata/note.h"

struct interval_table {
	struct recording *recording;
	struct segment *segment;
	const char *kind;
	struct inserter *rows;
	int64_t next_id, first_id; /* the first of the note that is being added */
	int64_t last_segment_id;
};

/* `columns` is like "owner_key, wait_ns". `segment` is the open one, whichever that is. */
struct interval_table interval_table_open(struct recording *recording, struct segment *segment,
					  const char *kind, const char *columns);

/* `cells` has room for one more, the row's id. */
void interval_table_add(struct interval_table *table, struct cell *cells, size_t count);

/* After the rows of each note. */
void interval_table_end_note(struct interval_table *table, const struct note_rows *note);
