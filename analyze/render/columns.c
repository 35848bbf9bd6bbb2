#include "analyze/render/columns.h"

#include <sys/param.h>

#include "analyze/render/cell.h"
#include "analyze/render/layout.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

/* Names are shortened to the first width before a column is given up, to the second after. */
enum { READABLE_WIDTH = 32, LEAST_WIDTH = 8 };

static bool same_cell(const char *a, const char *b)
{
	return a == b || text_equal(a, b);
}

static bool is_uniform(const struct column *column)
{
	for (size_t row = 1; row < column->cells.len; row++)
		if (!same_cell(column->cells.items[row], column->cells.items[0]))
			return false;
	return true;
}

static bool is_name(const struct column *column)
{
	return column->shown && !(column->flags & (COLUMN_OPTIONAL | COLUMN_SERIES)) &&
	       !column->draws_bar && (column->has_text || (column->flags & COLUMN_TIEBREAK));
}

/* Whether two rows that show the same names differ in this column. */
static bool breaks_a_tie(column_vector *columns, const struct column *tiebreak)
{
	SCOPED(map_clear) struct map seen = MAP_OF(const char *);
	SCOPED(vector_release) byte_vector names = { 0 };

	for (size_t row = 0; row < tiebreak->cells.len; row++) {
		bool added;

		names.len = 0;
		vector_add(&names, '\0');
		vector_for_each(column, columns) {
			const char *name = column->cells.items[row] ?: "";

			if (is_name(column))
				vector_append(&names, name, strlen(name) + 1);
		}

		const char **first = map_get(&seen, names.items, names.len, &added);

		if (added)
			*first = tiebreak->cells.items[row];
		else if (!same_cell(*first, tiebreak->cells.items[row]))
			return true;
	}
	return false;
}

/* Such as the path of a cgroup whose label is its path. */
static void blank_repeats(struct column *column, const struct column *before)
{
	for (size_t row = 0; row < column->cells.len; row++)
		if (text_equal(column->cells.items[row], before->cells.items[row]))
			free(TAKE(column->cells.items[row]));
}

void columns_hide_needless(column_vector *columns)
{
	vector_for_each(column, columns) {
		if (column > columns->items && (column->flags & COLUMN_DISTINCT))
			blank_repeats(column, column - 1);

		bool is_empty = !column->cells.items[0] && is_uniform(column);

		if (is_empty || (column->flags & (COLUMN_TIEBREAK | COLUMN_BELOW)) ||
		    ((column->flags & COLUMN_CAPTION) && is_uniform(column)))
			column->shown = false;
	}
	vector_for_each(column, columns)
		if (column->flags & COLUMN_TIEBREAK)
			column->shown = breaks_a_tie(columns, column);
}

static size_t row_width(column_vector *columns)
{
	size_t width = 0;

	vector_for_each(column, columns)
		if (column->shown)
			width += (width ? COLUMN_GAP : 0) + column->width;
	return width;
}

static bool is_elastic(const struct column *column)
{
	return column->shown && column->has_text && !column->draws_bar &&
	       !(column->flags & COLUMN_SERIES);
}

static void spill(column_vector *columns, size_t room)
{
	size_t needed = 0;

	vector_for_each(column, columns)
		if (column->shown && !(column->flags & COLUMN_OPTIONAL))
			needed += (needed ? COLUMN_GAP : 0) + column->width;
	vector_for_each(column, columns)
		if (needed > room && (column->flags & COLUMN_SPILLS))
			column->shown = false;
}

static void narrow(column_vector *columns, size_t room)
{
	for (size_t i = columns->len; i-- && row_width(columns) > room;)
		if (columns->items[i].flags & COLUMN_OPTIONAL)
			columns->items[i].shown = false;
	for (size_t most = READABLE_WIDTH; most > LEAST_WIDTH; most--)
		vector_for_each(column, columns)
			if (is_elastic(column) && column->width == most &&
			    row_width(columns) > room)
				column->width--;
}

/* Shares what is spare among the columns that are optional, or among those that are not. */
static void widen(column_vector *columns, size_t room, unsigned int optional)
{
	size_t used = row_width(columns), before;

	do {
		before = used;
		vector_for_each(column, columns) {
			if (used < room && column->shown && column->width < column->full_width &&
			    (column->flags & COLUMN_OPTIONAL) == optional) {
				column->width++;
				used++;
			}
		}
	} while (used > before);
}

void columns_arrange(column_vector *columns, size_t room)
{
	vector_for_each(column, columns) {
		column->full_width = cell_width(column->heading);
		vector_for_each(cell, &column->cells) {
			size_t width = cell_width(*cell ?: "");

			column->full_width = MAX(column->full_width, width);
		}
		column->width = column->full_width;
		if (room && is_elastic(column) && !(column->flags & COLUMN_SPILLS))
			column->width = MIN(column->width, READABLE_WIDTH);
	}
	if (room) {
		spill(columns, room);
		narrow(columns, room);
		widen(columns, room, 0);
		widen(columns, room, COLUMN_OPTIONAL);
	}
}
