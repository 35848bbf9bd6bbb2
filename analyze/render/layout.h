/*
 * What the `-- @NAME VALUE` lines of a report's SQL file say about showing it. They are described
 * in docs/analyzing.md. The rows themselves, and so CSV, TSV and JSON, come from the SQL alone.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

enum column_flag {
	COLUMN_CAPTION = 1 << 0, /* above the table, if it is the same in all rows */
	COLUMN_OPTIONAL = 1 << 1, /* left out where there is no room, the last one first */
	COLUMN_TIEBREAK = 1 << 2, /* shown only to tell rows of the same names apart */
	COLUMN_BAR = 1 << 3,
	COLUMN_SCALED = 1 << 4, /* marked with ~ where the row's `scaled` is true */
	COLUMN_COUNTED = 1 << 5, /* NULL reads "not counted" */
	COLUMN_INDENT = 1 << 6, /* by the row's `depth` */
	COLUMN_SERIES = 1 << 7, /* a JSON array of numbers, drawn as a sparkline */
	COLUMN_BELOW = 1 << 8, /* prose, wrapped under its row */
	COLUMN_SIGNED = 1 << 9,
	COLUMN_NAMED = 1 << 10, /* NULL reads as the row's `dso`, with its `function_start` */
	COLUMN_DISTINCT = 1 << 11, /* blank where it repeats the column before it */
	COLUMN_CLOCK = 1 << 12, /* nanoseconds since 1970, shown as local time */
	COLUMN_SPILLS = 1 << 13, /* moves under its row, rather than have names shortened */
};

struct column_layout {
	char *name;
	char *heading; /* NULL: made from the name */
	unsigned int flags;
};

struct layout {
	VECTOR(struct column_layout) columns; /* @table; if there are none, all are shown */
	char *affects; /* the kinds of diagnostics to mention */
	char *event; /* the only one that the report is about */
	char *optional; /* "symbol", if the report also runs without a function */
	char *empty; /* why there may be no rows */
	uint64_t rows; /* where a table stops, unless --limit is given */
};

/* Fills a layout that is all zeros. */
int layout_parse(struct layout *layout, const char *sql, struct error *err);
void layout_release(struct layout *layout);

/* NULL if the layout is NULL or does not list the column. */
const struct column_layout *layout_column(const struct layout *layout, const char *name);
