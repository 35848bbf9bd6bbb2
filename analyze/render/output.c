#include "analyze/render/output.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/param.h>

#include "analyze/render/cell.h"
#include "analyze/render/json.h"
#include "analyze/render/table.h"
#include "analyze/render/terminal.h"
#include "base/text.h"

/* The lines of a terminal that are left for the caption, warnings and the prompt. */
enum { SPARE_LINES = 7, LEAST_ROWS = 17 };

int output_parse_format(struct output *output, const char *name, struct error *err)
{
	static const char *const names[] = { "table", "csv", "tsv", "json" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(name, names[i]) == 0) {
			output->format = i;
			return 0;
		}
	}
	return fail_usage(err, "unknown format '%s'; choose table, csv, tsv or json", name);
}

uint64_t output_settle_limit(struct output *output, struct parameters *parameters)
{
	const struct parameter *given = parameters_find(parameters, "limit");
	size_t lines = terminal_of_stdout().lines;
	uint64_t stop = 0;

	if (!given && output->format == OUTPUT_TABLE)
		stop = lines ? MAX(lines, LEAST_ROWS + SPARE_LINES) - SPARE_LINES :
			       output->layout->rows;
	output->max_rows = given && given->integer > 0 ? (uint64_t)given->integer : stop;
	parameters_set_integer(parameters, "limit",
			       output->max_rows ? (int64_t)output->max_rows : -1);
	return stop;
}

void output_mention_stop(uint64_t stop, int64_t rows)
{
	if (stop && rows >= (int64_t)stop)
		notice("the table stops at %" PRIu64 " rows; --limit 0 shows all", stop);
}

static void put_printable(const char *text, size_t size)
{
	AUTO_FREE char *printable = text_printable(text, size);

	fputs_unlocked(printable, stdout);
}

static void put_csv_text(const char *text, size_t size)
{
	const char *first = text + strspn(text, " \n");
	bool is_formula = *first && strchr("=+-@\t\r", *first);
	/* Where the decimal mark is a comma, spreadsheets split at semicolons. */
	bool quoted = !size || strcspn(text, ",;\"\n\t") < size;

	fputs_unlocked(quoted ? "\"" : "", stdout);
	fputs_unlocked(is_formula ? "'" : "", stdout);
	for (const char *end = text + size; text < end; text++) {
		size_t plain = strcspn(text, "\"\n\t");

		put_printable(text, plain);
		text += plain;
		if (*text == '"')
			fputs_unlocked("\"\"", stdout);
		else if (*text)
			putchar_unlocked(*text);
		else if (text < end)
			put_printable(text, 1);
	}
	fputs_unlocked(quoted ? "\"" : "", stdout);
}

static void put_text(enum output_format format, const char *text, size_t size)
{
	if (format == OUTPUT_CSV)
		put_csv_text(text, size);
	else if (format == OUTPUT_JSON)
		json_put_text(stdout, text, size, JSON_ALONE);
	else
		put_printable(text, size);
}

static bool is_series(const struct output *output, sqlite3_stmt *row, int column)
{
	const struct column_layout *layout =
		layout_column(output->layout, sqlite3_column_name(row, column));
	const char *text = column_text(row, column);

	return layout && (layout->flags & COLUMN_SERIES) && *text == '[' &&
	       text_equal(text + 1 + strspn(text + 1, "0123456789,-"), "]");
}

static void put_value(const struct output *output, sqlite3_stmt *row, int column)
{
	bool json = output->format == OUTPUT_JSON;
	int type = sqlite3_column_type(row, column);

	if (type == SQLITE_NULL ||
	    (json && type == SQLITE_FLOAT && isinf(sqlite3_column_double(row, column)))) {
		fputs_unlocked(json ? "null" : "", stdout);
	} else if (type == SQLITE_INTEGER ||
		   (json && type == SQLITE_TEXT && is_series(output, row, column))) {
		fputs_unlocked(column_text(row, column), stdout);
	} else if (type == SQLITE_TEXT) {
		const char *text = column_text(row, column);

		put_text(output->format, text, sqlite3_column_bytes(row, column));
	} else {
		AUTO_FREE char *text = cell_exact(row, column);

		printf(json && type == SQLITE_BLOB ? "\"%s\"" : "%s", text);
	}
}

static void put_name(enum output_format format, sqlite3_stmt *row, int column)
{
	const char *name = sqlite3_column_name(row, column);

	put_text(format, name, strlen(name));
}

static void put_line(const struct output *output, sqlite3_stmt *row, bool is_header)
{
	for (int i = 0; i < sqlite3_column_count(row); i++) {
		if (i)
			putchar_unlocked(output->format == OUTPUT_CSV ? ',' : '\t');
		if (is_header)
			put_name(output->format, row, i);
		else
			put_value(output, row, i);
	}
	putchar_unlocked('\n');
}

static void put_object(const struct output *output, sqlite3_stmt *row, bool is_first)
{
	fputs_unlocked(is_first ? "[\n{" : ",\n{", stdout);
	for (int i = 0; i < sqlite3_column_count(row); i++) {
		if (i)
			putchar_unlocked(',');
		put_name(OUTPUT_JSON, row, i);
		putchar_unlocked(':');
		put_value(output, row, i);
	}
	putchar_unlocked('}');
}

int64_t output_print(const struct output *output, sqlite3_stmt *statement, struct error *err)
{
	int more = database_step(statement, err);
	uint64_t rows = 0;

	if (more < 0 || !sqlite3_column_count(statement))
		return more;

	AUTO(table_free)
	struct table *table =
		output->format == OUTPUT_TABLE ? table_new(statement, output->layout) : NULL;

	signal(SIGPIPE, SIG_DFL); /* a closed pipe ends us quietly, whatever our parent has set */
	if (output->format == OUTPUT_CSV || output->format == OUTPUT_TSV)
		put_line(output, statement, true);
	for (; more > 0; more = database_step(statement, err)) {
		if (table)
			table_add(table, statement);
		else if (output->format == OUTPUT_JSON)
			put_object(output, statement, rows == 0);
		else
			put_line(output, statement, false);
		if (++rows == output->max_rows || ferror_unlocked(stdout))
			break;
	}
	if (table)
		table_flush(table);
	/* After an error the array stays open, so that no parser takes it for the whole answer. */
	if (output->format == OUTPUT_JSON)
		puts(more < 0 ? "" : rows ? "\n]" : "[]");
	if (fflush(stdout) || ferror(stdout))
		return fail_errno(err, "cannot write the output");
	return more < 0 ? -1 : (int64_t)rows;
}
