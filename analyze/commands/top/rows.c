#include "analyze/commands/top/rows.h"

#include <math.h>
#include <sys/param.h>

#include "analyze/store/embedded.h"
#include "base/text.h"

struct reading {
	sqlite3 *db;
	struct filters filters;
	const struct top_extent *extent;
	top_row_list *rows;
	struct map indexes; /* from a line of the reports to its place in `rows` */
};

static void reading_release(struct reading *reading)
{
	filters_release(&reading->filters);
	map_clear(&reading->indexes);
}

void top_rows_release(top_row_list *rows)
{
	vector_for_each(row, rows) {
		free(row->label);
		free(row->culprit);
		free(row->cgroup);
	}
	vector_release(rows);
}

static char *printable_column(sqlite3_stmt *row, int column)
{
	const char *text = column_text(row, column) ?: "";

	return text_printable(text, strlen(text));
}

int top_extent_read(struct top_extent *extent, sqlite3 *db, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *row =
		database_prepare(db, embedded_text("analyze/commands/top/extent.sql"), err);

	if (!row || database_step(row, err) < 0)
		return -1;

	AUTO_FREE char *host = printable_column(row, 4);

	extent->span.start_ns = sqlite3_column_int64(row, 0);
	extent->span.end_ns = sqlite3_column_int64(row, 1);
	extent->interval_ns = sqlite3_column_int64(row, 2);
	extent->has_wall_clock = sqlite3_column_int(row, 3);
	snprintf(extent->host, sizeof(extent->host), "%s", host);
	return 0;
}

static sqlite3_stmt *select_window(struct reading *reading, struct time_span window,
				   const char *path, struct error *err)
{
	struct parameters *parameters = &reading->filters.parameters;
	int64_t origin_ns = reading->extent->has_wall_clock ? reading->extent->span.start_ns : 0;

	parameters_set_integer(parameters, "from_ns", window.start_ns - origin_ns);
	parameters_set_integer(parameters, "to_ns", window.end_ns - origin_ns);
	if (filters_apply(&reading->filters, reading->db, err) < 0)
		return NULL;
	return filters_prepare(&reading->filters, reading->db, embedded_text(path), err);
}

static double number_or_nan(sqlite3_stmt *row, int column)
{
	return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN :
								 sqlite3_column_double(row, column);
}

static double shown_value(enum figure figure, double sum, int64_t width_ns)
{
	return figure == FIGURE_MEMORY ? sum : sum / (double)MAX(width_ns, 1);
}

static int read_window(struct reading *reading, struct time_span window, struct error *err)
{
	enum { LABEL, CGROUP, IS_IDLE, CULPRIT, MEMORY_LIMIT, FIRST_FIGURE };
	AUTO(sqlite3_finalize)
	sqlite3_stmt *lines = select_window(reading, window, "analyze/commands/top/lines.sql", err);
	int status = -1;

	while (lines && (status = database_step(lines, err)) > 0) {
		const char *cgroup = column_text(lines, CGROUP);
		struct top_row row = { .label = printable_column(lines, LABEL),
				       .culprit = printable_column(lines, CULPRIT),
				       .cgroup = cgroup ? xstrdup(cgroup) : NULL,
				       .memory_limit = number_or_nan(lines, MEMORY_LIMIT),
				       .is_idle = sqlite3_column_int(lines, IS_IDLE) };

		for (int figure = 0; figure < NR_FIGURES; figure++)
			row.figures[figure] =
				shown_value(figure, number_or_nan(lines, FIRST_FIGURE + figure),
					    window.end_ns - window.start_ns);
		*(size_t *)map_get(&reading->indexes, row.label, strlen(row.label), NULL) =
			reading->rows->len;
		vector_add(reading->rows, row);
	}
	return status;
}

/* A history goes by the label, so it goes on when a container is restarted under its name. */
static int read_histories(struct reading *reading, struct time_span window, struct error *err)
{
	enum { LABEL, FIGURE, BUCKET, SUM };
	int64_t width_ns = MAX(window.end_ns - window.start_ns, 1);
	int64_t steps =
		MIN((window.end_ns - reading->extent->span.start_ns) / width_ns, HISTORY_STEPS);

	window.start_ns = window.end_ns - steps * width_ns;
	parameters_set_integer(&reading->filters.parameters, "nr_buckets", steps);

	AUTO(sqlite3_finalize)
	sqlite3_stmt *sums =
		select_window(reading, window, "analyze/commands/top/history.sql", err);
	int status = -1;

	while (sums && (status = database_step(sums, err)) > 0) {
		AUTO_FREE char *label = printable_column(sums, LABEL);
		const size_t *index = map_find(&reading->indexes, label, strlen(label));
		int64_t step = HISTORY_STEPS - steps + sqlite3_column_int(sums, BUCKET);

		if (index && step < HISTORY_STEPS)
			reading->rows->items[*index]
				.history[sqlite3_column_int(sums, FIGURE)][step] =
				sqlite3_column_double(sums, SUM);
	}
	return status;
}

int top_rows_read(top_row_list *rows, sqlite3 *db, const struct top_extent *extent,
		  struct time_span window, const char *by, struct error *err)
{
	SCOPED(reading_release)
	struct reading reading = { db, NO_FILTERS, extent, rows, MAP_OF(size_t) };

	top_rows_release(rows);
	if (window.start_ns >= window.end_ns)
		return 0;
	parameters_set_text(&reading.filters.parameters, "by", by);
	return read_window(&reading, window, err) < 0 ? -1 : read_histories(&reading, window, err);
}
