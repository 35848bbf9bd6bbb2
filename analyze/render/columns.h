/* The columns of a table, and the choice of which to show and how wide. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

enum { COLUMN_GAP = 2 };

struct column {
	int index; /* in the statement */
	unsigned int flags; /* enum column_flag */
	char *heading;
	VECTOR(char *) cells; /* NULL for SQL's NULL */
	bool has_text; /* if so it is aligned left, and may be shortened */
	bool draws_bar; /* for the percentage before it */
	bool shown;
	size_t full_width, width;
};

typedef VECTOR(struct column) column_vector;

/* Sets `shown` and `width` so that a row takes at most `room`, if it can; 0 is no limit. */
void columns_arrange(column_vector *columns, size_t room);

/* Hides the columns that say nothing. A caption stays shown only if its rows differ. */
void columns_hide_needless(column_vector *columns);
