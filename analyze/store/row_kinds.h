/*
 * The kinds of row that cgrec writes per interval, each described once.
 *
 * The struct in perfdata/note.h is what the recorder writes. An entry in row_kinds.c says which
 * column each member goes to, and how it is summed. Loading, summing and deleting follow from that.
 * To add a kind, add the struct, the entry, and in schema/tables/ these tables:
 *
 *	_NAME_row (the columns, row_id INTEGER PRIMARY KEY)
 *	_NAME_sum (segment_id, position, recording_id, the columns)	if it has sums
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_type {
	COLUMN_NUMBER,
	COLUMN_NONZERO, /* 0 is stored as NULL */
	COLUMN_OPTIONAL, /* all ones is stored as NULL */
	COLUMN_TIME, /* on the file's clock; stored as the recording's time, or NULL for 0 */
	COLUMN_OWNER, /* a cgroup id; stored as an owner_key, for 0 that of "no cgroup" */
	COLUMN_OTHER_OWNER, /* the same, but NULL for 0 */
	COLUMN_TEXT, /* an array of words, whose bytes are a text that is padded with NULs */
	COLUMN_CHOICE, /* a number that has a name in `choices`; sums store the name */
	COLUMN_ROW_ID, /* no member: with SUM_MAX, it leads from a sum to its last row */
};

enum column_sum {
	SUM_KEY, /* rows are summed if they agree in these columns */
	SUM_ADD, /* these two pass over NULL, as in SQL */
	SUM_MAX,
};

struct row_column {
	const char *name;
	size_t offset, size;
	enum column_type type;
	enum column_sum sum;
	const char *const *choices; /* for the numbers from 1 on; it ends with NULL */
};

struct row_kind {
	const char *name;
	uint16_t note_type;
	bool has_sums;
	size_t row_size;
	/* It ends with zeros. NULL for counts, which are packed. */
	const struct row_column *columns;
};

/* It ends with zeros. */
extern const struct row_kind row_kinds[];

/* NULL if the note has no such rows. */
const struct row_kind *row_kind_of(uint16_t note_type);

/* "owner_key, cause, wait_ns". The caller frees it. */
char *row_kind_columns(const struct row_kind *kind);
