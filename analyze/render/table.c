#include "analyze/render/table.h"

#include <ctype.h>
#include <sys/param.h>

#include "analyze/render/cell.h"
#include "analyze/render/columns.h"
#include "analyze/render/terminal.h"
#include "base/text.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define RESET "\033[0m"

enum { ROWS_TO_MEASURE = 1000, BAR_WIDTH = 8, PROSE_INDENT = 4, MAX_DEPTH_SHOWN = 100 };

struct table {
	column_vector columns;
	VECTOR(bool) is_faint; /* per row that is kept */
	struct terminal terminal;
	bool for_people, has_begun, has_estimates;
	/* The columns of these names, or -1. They bear on how the others are shown. */
	int unit, scaled, depth, is_idle, is_noise, dso, function_start;
};

static int column_named(sqlite3_stmt *statement, const char *name)
{
	for (int i = 0; i < sqlite3_column_count(statement); i++)
		if (text_equal(sqlite3_column_name(statement, i), name))
			return i;
	return -1;
}

static int integer_at(sqlite3_stmt *row, int index)
{
	return index < 0 ? 0 : sqlite3_column_int(row, index);
}

static bool has_value(sqlite3_stmt *row, int index)
{
	return index >= 0 && sqlite3_column_type(row, index) != SQLITE_NULL;
}

static bool is_in_ns(const struct table *table, sqlite3_stmt *row)
{
	return table->unit >= 0 && text_equal(column_text(row, table->unit), "ns");
}

static char *heading_for(const struct table *table, sqlite3_stmt *row, const char *name)
{
	if (table->for_people && strstr(name, "period_sum"))
		name = is_in_ns(table, row) ? "time" : "events";

	size_t len = strlen(name);
	char *heading = text_printable(name, len);

	if (!table->for_people)
		return heading;
	if (len > 3 && text_equal(name + len - 3, "_ns"))
		heading[strlen(heading) - 3] = '\0';
	for (char *c = heading; *c; c++)
		*c = *c == '_' ? ' ' : toupper((unsigned char)*c);
	return heading;
}

/* NULL unless the row says what time the series covers. */
static char *ruler_for(sqlite3_stmt *row, int series)
{
	int start = column_named(row, "start_ns"), step = column_named(row, "bucket_ns");

	if (start < 0 || step < 0 || !(sqlite3_column_double(row, step) > 0))
		return NULL;

	AUTO_FREE char *line = cell_sparkline(column_text(row, series) ?: "");
	int clock = column_named(row, "start_unix_ns");
	double start_ns = sqlite3_column_double(row, start),
	       step_ns = sqlite3_column_double(row, step);
	size_t width = cell_width(line);
	char *ruler = NULL;

	if (has_value(row, clock))
		ruler = cell_clock_ruler(sqlite3_column_int64(row, clock), step_ns, width);
	return ruler ?: cell_ruler(start_ns, step_ns, width);
}

static void add_column(struct table *table, sqlite3_stmt *row, int index,
		       const struct column_layout *layout)
{
	const char *name = layout->heading ?: sqlite3_column_name(row, index);
	char *ruler = layout->flags & COLUMN_SERIES ? ruler_for(row, index) : NULL;

	vector_add(&table->columns,
		   (struct column){ .index = index,
				    .flags = layout->flags,
				    .heading = ruler ?: heading_for(table, row, name),
				    .shown = true });
	if (layout->flags & COLUMN_BAR)
		vector_add(&table->columns, (struct column){ .index = index,
							     .flags = COLUMN_OPTIONAL,
							     .heading = xstrdup(""),
							     .draws_bar = true,
							     .shown = true });
}

struct table *table_new(sqlite3_stmt *statement, const struct layout *layout)
{
	struct table *table = NEW(struct table);

	*table = (struct table){ .terminal = terminal_of_stdout(),
				 .for_people = layout,
				 .unit = column_named(statement, "unit"),
				 .scaled = column_named(statement, "scaled"),
				 .depth = column_named(statement, "depth"),
				 .is_idle = column_named(statement, "is_idle"),
				 .is_noise = column_named(statement, "is_noise"),
				 .dso = column_named(statement, "dso"),
				 .function_start = column_named(statement, "function_start") };
	/* An edited copy of a report may list columns that it has lost. */
	for (size_t i = 0; layout && i < layout->columns.len; i++) {
		int index = column_named(statement, layout->columns.items[i].name);

		if (index >= 0)
			add_column(table, statement, index, &layout->columns.items[i]);
	}
	if (!table->columns.len)
		for (int i = 0; i < sqlite3_column_count(statement); i++)
			add_column(table, statement, i, &(struct column_layout){ 0 });
	return table;
}

static void forget_rows(struct table *table)
{
	vector_for_each(column, &table->columns) {
		vector_for_each(cell, &column->cells)
			free(*cell);
		vector_release(&column->cells);
	}
	vector_release(&table->is_faint);
}

void table_free(struct table *table)
{
	forget_rows(table);
	vector_for_each(column, &table->columns)
		free(column->heading);
	vector_release(&table->columns);
	free(table);
}

static char *number_cell(struct table *table, const struct column *column, sqlite3_stmt *row)
{
	AUTO_FREE char *number = cell_rounded(row, column->index, is_in_ns(table, row));

	if ((column->flags & COLUMN_SCALED) && integer_at(row, table->scaled)) {
		table->has_estimates = true;
		return xasprintf("~%s", number);
	}
	if ((column->flags & COLUMN_SIGNED) && sqlite3_column_double(row, column->index) > 0)
		return xasprintf("+%s", number);
	return TAKE(number);
}

static char *unnamed_cell(const struct table *table, sqlite3_stmt *row)
{
	bool has_start = has_value(row, table->function_start);
	uint64_t start = has_start ? sqlite3_column_int64(row, table->function_start) : 0;

	return cell_unnamed(table->dso < 0 ? NULL : column_text(row, table->dso),
			    has_start ? &start : NULL);
}

static char *cell_for_people(struct table *table, const struct column *column, sqlite3_stmt *row)
{
	int type = sqlite3_column_type(row, column->index);

	if (type == SQLITE_NULL && (column->flags & COLUMN_COUNTED))
		return xstrdup("not counted");
	if (type == SQLITE_NULL && !(column->flags & COLUMN_NAMED))
		return NULL;
	if (type == SQLITE_INTEGER && (column->flags & COLUMN_CLOCK))
		return cell_clock(sqlite3_column_int64(row, column->index));
	if (column->draws_bar)
		return cell_bar(sqlite3_column_double(row, column->index), BAR_WIDTH);
	if (column->flags & COLUMN_SERIES)
		return cell_sparkline(column_text(row, column->index) ?: "");
	if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
		return number_cell(table, column, row);

	AUTO_FREE char *text =
		type == SQLITE_NULL ? unnamed_cell(table, row) : cell_exact(row, column->index);
	int depth = column->flags & COLUMN_INDENT ? integer_at(row, table->depth) : 0;

	return xasprintf("%*s%s", 2 * MAX(MIN(depth, MAX_DEPTH_SHOWN), 0), "", text);
}

void table_add(struct table *table, sqlite3_stmt *row)
{
	vector_for_each(column, &table->columns) {
		int type = sqlite3_column_type(row, column->index);
		char *cell = table->for_people ? cell_for_people(table, column, row) :
						 cell_exact(row, column->index);

		vector_add(&column->cells, cell);
		if (type == SQLITE_TEXT || type == SQLITE_BLOB || column->draws_bar ||
		    (column->flags & COLUMN_NAMED))
			column->has_text = true;
	}
	vector_add(&table->is_faint, table->for_people && (integer_at(row, table->is_idle) ||
							   integer_at(row, table->is_noise)));
	if (!table->for_people && (table->has_begun || table->is_faint.len == ROWS_TO_MEASURE))
		table_flush(table);
}

static void put_styled(const struct table *table, const char *style, const char *text, size_t len)
{
	if (table->terminal.colour && style && len)
		printf("%s%.*s" RESET, style, (int)len, text);
	else
		fwrite_unlocked(text, 1, len, stdout);
}

static void put_prose(const struct table *table, const char *text, size_t indent)
{
	size_t room =
		table->terminal.columns > indent + 1 ? table->terminal.columns - indent : SIZE_MAX;

	while (*text) {
		size_t len = cell_fitting(text, room);
		const char *space = text[len] ? memrchr(text, ' ', len + 1) : NULL;

		if (space && space > text)
			len = space - text;
		printf("%*s", (int)indent, "");
		put_styled(table, DIM, text, len);
		putchar_unlocked('\n');
		text += len + strspn(text + len, " ");
	}
}

static void put_caption(struct table *table)
{
	AUTO_FREE char *caption = NULL;

	vector_for_each(column, &table->columns) {
		if (!(column->flags & COLUMN_CAPTION) || column->shown || !column->cells.items[0])
			continue;

		AUTO_FREE char *before = caption;

		for (char *c = column->heading; *c; c++)
			*c = tolower((unsigned char)*c);
		caption = xasprintf("%s%s%s %s", before ?: "", before ? ", " : "", column->heading,
				    column->cells.items[0]);
	}
	put_prose(table, caption ?: "", 0);
}

/* Blanks are owed until something follows them, so that no line ends in any. */
static void put_cell(const struct table *table, const struct column *column, const char *text,
		     const char *style, size_t *blanks)
{
	bool may_shorten = table->terminal.columns && column->has_text;
	AUTO_FREE char *shortened = may_shorten ? cell_shortened(text, column->width) : NULL;

	text = shortened ?: text;

	size_t width = cell_width(text), padding = column->width - MIN(width, column->width);

	*blanks += column->has_text ? 0 : padding;
	if (*text) {
		printf("%*s", (int)EXCHANGE(*blanks, 0), "");
		put_styled(table, style, text, strlen(text));
	}
	*blanks += (column->has_text ? padding : 0) + COLUMN_GAP;
}

static void put_headings(struct table *table)
{
	size_t blanks = 0;

	vector_for_each(column, &table->columns)
		if (column->shown)
			put_cell(table, column, column->heading, BOLD, &blanks);
	putchar_unlocked('\n');
}

static void put_spilled(const struct table *table, const char *heading, const char *text)
{
	AUTO_FREE char *line = xasprintf("%s: %s", heading, text);

	for (size_t i = 0; heading[i]; i++)
		line[i] = tolower((unsigned char)line[i]);
	put_prose(table, line, PROSE_INDENT);
}

static void put_row(struct table *table, size_t row)
{
	size_t blanks = 0;

	vector_for_each(column, &table->columns) {
		bool is_drawing = column->draws_bar || (column->flags & COLUMN_SERIES);
		const char *style = table->is_faint.items[row] ? DIM : is_drawing ? CYAN : NULL;
		const char *text = column->cells.items[row] ?: column->has_text ? "" : "-";

		if (column->shown)
			put_cell(table, column, text, style, &blanks);
	}
	putchar_unlocked('\n');
	vector_for_each(column, &table->columns) {
		const char *text = column->cells.items[row];

		if (text && (column->flags & COLUMN_BELOW))
			put_prose(table, text, PROSE_INDENT);
		else if (text && (column->flags & COLUMN_SPILLS) && !column->shown)
			put_spilled(table, column->heading, text);
	}
}

void table_flush(struct table *table)
{
	if (!table->has_begun) {
		if (table->for_people && !table->is_faint.len)
			return;
		if (table->for_people)
			columns_hide_needless(&table->columns);
		columns_arrange(&table->columns, table->terminal.columns);
		put_caption(table);
		put_headings(table);
		table->has_begun = true;
	}
	for (size_t row = 0; row < table->is_faint.len; row++)
		put_row(table, row);
	if (table->has_estimates)
		put_prose(table, "~ scaled up from the part of the time that a counter ran", 0);
	forget_rows(table);
}
