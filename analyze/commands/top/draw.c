#include "analyze/commands/top/draw.h"

#include <math.h>
#include <sys/param.h>

#include "analyze/render/cell.h"
#include "analyze/render/screen.h"
#include "base/clock.h"
#include "base/text.h"

enum { FIRST_ROW_LINE = 2, LEAST_NAME_WIDTH = 20, MOST_NAME_WIDTH = 60, GAP = 2 };

static const char help[] = TOP_KEYS
	"\n"
	"Columns, for the window of time in the title:\n"
	"  CPU          CPUs in use\n"
	"  HISTORY      the column that is sorted by, over the last 20 windows\n"
	"  WAITING      threads that wait for a CPU, on average\n"
	"  BECAUSE OF   the largest cause: a neighbour, the quota or its own threads\n"
	"  BLOCKED      threads that wait for a lock, the disk and the like; not idle ones\n"
	"  MEMORY       in use, and as a share of the limit\n"
	"  -            not recorded; cgrec --why records all of these\n";

enum column_id { NAME, CPU, HISTORY, WAITING, CULPRIT, BLOCKED, MEMORY, NR_COLUMNS };

/* A narrow terminal loses the columns with the highest rank first. */
static const struct column {
	const char *heading;
	int width, rank;
	int sort; /* or -1 */
	bool is_number;
} columns[NR_COLUMNS] = {
	[NAME] = { "NAME", LEAST_NAME_WIDTH, 0, SORT_BY_NAME, false },
	[CPU] = { "CPU", 6, 1, FIGURE_CPU, true },
	[HISTORY] = { "HISTORY", HISTORY_STEPS, 6, -1, false },
	[WAITING] = { "WAITING", 8, 2, FIGURE_WAITING, true },
	[CULPRIT] = { "BECAUSE OF", 16, 5, -1, false },
	[BLOCKED] = { "BLOCKED", 8, 3, FIGURE_BLOCKED, true },
	[MEMORY] = { "MEMORY", 11, 4, FIGURE_MEMORY, true },
};

/* A width of 0 hides a column. The one that is sorted by is always shown. */
static void choose_widths(const struct view *view, int widths[NR_COLUMNS])
{
	int room = screen_columns() + GAP, name = 0, culprit = 0;

	for (int rank = -1; rank < NR_COLUMNS; rank++) {
		for (int id = 0; id < NR_COLUMNS; id++) {
			bool is_needed = id == NAME || columns[id].sort == view->sort;

			if (rank != (is_needed ? -1 : columns[id].rank))
				continue;
			widths[id] = is_needed || columns[id].width + GAP <= room ?
					     columns[id].width :
					     0;
			room -= widths[id] ? widths[id] + GAP : 0;
		}
	}
	vector_for_each(row, &view->shown) {
		name = MAX(name, (int)cell_width((*row)->label));
		culprit = MAX(culprit, (int)cell_width((*row)->culprit));
	}

	int more = MIN(room, MAX(MIN(name, MOST_NAME_WIDTH) - widths[NAME], 0));

	widths[NAME] = MAX(widths[NAME] + more, 2);
	if (widths[CULPRIT])
		widths[CULPRIT] += MIN(room - more, MAX(culprit - widths[CULPRIT], 0));
}

static char *memory_text(const struct top_row *row)
{
	static const char prefixes[] = "KMGTP";
	double amount = row->figures[FIGURE_MEMORY] / 1024;
	double percent = 100 * row->figures[FIGURE_MEMORY] / row->memory_limit;
	size_t prefix = 0;

	for (; amount >= 999.5 && prefixes[prefix + 1]; prefix++)
		amount /= 1024;
	if (isfinite(percent))
		return xasprintf("%.*f%c %3.0f%%", amount < 9.95, amount, prefixes[prefix],
				 percent);
	return xasprintf("%.*f%c     ", amount < 9.95, amount, prefixes[prefix]);
}

static char *cell_text(const struct view *view, const struct top_row *row, enum column_id id)
{
	if (id == NAME || id == CULPRIT)
		return xstrdup(id == NAME ? row->label : row->culprit);
	if (id == HISTORY)
		return cell_sparkline_of(
			row->history[view->sort == SORT_BY_NAME ? FIGURE_CPU : view->sort],
			HISTORY_STEPS);

	double value = row->figures[columns[id].sort];

	if (isnan(value))
		return xstrdup(id == MEMORY ? "-     " : "-");
	return id == MEMORY ? memory_text(row) : xasprintf("%.*f", value < 999 ? 2 : 0, value);
}

static enum screen_style cell_style(const struct top_row *row, enum column_id id)
{
	const double *figures = row->figures;
	bool is_starved = figures[FIGURE_WAITING] > fmax(figures[FIGURE_CPU] / 2, 0.05);

	if (row->is_idle)
		return STYLE_QUIET;
	if ((id == WAITING && is_starved) ||
	    (id == MEMORY && figures[FIGURE_MEMORY] > 0.9 * row->memory_limit))
		return STYLE_ALARM;
	return id == HISTORY ? STYLE_BAR : STYLE_PLAIN;
}

/* Without a row, the headings. */
static void draw_row(const struct view *view, int line, const struct top_row *row, bool is_chosen,
		     const int widths[NR_COLUMNS])
{
	for (int id = 0, at = 0; id < NR_COLUMNS; id++) {
		if (!widths[id])
			continue;

		AUTO_FREE char *whole =
			row ? cell_text(view, row, id) :
			      xasprintf("%s%s%s", columns[id].sort == view->sort ? "▾" : "",
					columns[id].heading, id == MEMORY ? "    " : "");
		AUTO_FREE char *text = cell_shortened(whole, widths[id]);
		int indent = columns[id].is_number ? widths[id] - (int)cell_width(text) : 0;
		AUTO_FREE char *padded = xasprintf("%*s%s", indent, "", text);
		enum screen_style style = row ? cell_style(row, id) : STYLE_HEADING;

		screen_put(line, at, widths[id] + GAP, is_chosen ? STYLE_CHOSEN : style, padded);
		at += widths[id] + GAP;
	}
}

static void draw_list(struct view *view)
{
	size_t room = MAX(screen_lines() - FIRST_ROW_LINE - 1, 1);
	int widths[NR_COLUMNS] = { 0 };

	choose_widths(view, widths);
	draw_row(view, FIRST_ROW_LINE - 1, NULL, false, widths);
	view->first_visible = MIN(view->first_visible, view->cursor);
	if (view->cursor >= view->first_visible + room)
		view->first_visible = view->cursor + 1 - room;
	for (size_t i = view->first_visible; i < MIN(view->first_visible + room, view->shown.len);
	     i++)
		draw_row(view, FIRST_ROW_LINE + i - view->first_visible, view->shown.items[i],
			 i == view->cursor, widths);
	if (!view->shown.len)
		screen_put(FIRST_ROW_LINE, 0, screen_columns(), STYLE_QUIET,
			   view->rows.len ? "No name matches the filter." :
					    "Nothing is recorded for this time yet.");
}

static void draw_text(int line, int end, const char *text)
{
	for (; *text && line < end; line++) {
		size_t len = strcspn(text, "\n");
		AUTO_FREE char *printable = text_printable(text, len);

		screen_put(line, 0, screen_columns(),
			   text_after(text, "cganalyze: ") ? STYLE_QUIET : STYLE_PLAIN, printable);
		text += len + (text[len] == '\n');
	}
}

static int detail_lines(void)
{
	return (screen_lines() - 2) / NR_DETAILS;
}

int draw_detail_rows(void)
{
	return MAX(detail_lines() - 4, 1); /* less our heading, the report's two, and a warning */
}

static void draw_details(const struct view *view)
{
	static const char *const headings[NR_DETAILS] = { "Functions of",
							  "Where the time goes in" };

	for (int i = 0; i < NR_DETAILS; i++) {
		AUTO_FREE char *heading = xasprintf("%s %s", headings[i], view->opened_label);
		int line = 1 + i * detail_lines();

		screen_put(line, 0, screen_columns(), STYLE_HEADING, heading);
		draw_text(line + 1, line + detail_lines(), view->detail.texts[i] ?: "…");
	}
}

static void draw_title(const struct view *view)
{
	time_t seconds = view->window.end_ns / (int64_t)NSEC_PER_SEC;
	char end[32];

	if (view->extent.has_wall_clock)
		strftime(end, sizeof(end), "%F %T", localtime(&seconds));
	else
		snprintf(end, sizeof(end), "%.1f s", view->window.end_ns / 1e9);

	AUTO_FREE char *source = text_printable(view->source, strlen(view->source));
	AUTO_FREE char *title = xasprintf(
		"%s  %.4g s up to %s  by %s  %s  %s", view->is_paused ? "PAUSED" : "latest",
		round((view->window.end_ns - view->window.start_ns) / 1e8) / 10, end,
		view_level(view), view->extent.host, source);

	screen_put(0, 0, screen_columns(), STYLE_TITLE,
		   view->window.end_ns ? title : "Waiting for the first data…");
}

static void draw_footer(const struct view *view)
{
	const char *keys =
		view->opened ?
			"q quit  ? help  Esc back  Space pause  ←→ time  +- window" :
			"q quit  ? help  Enter details  cwbmn sort  g group  / filter  Space pause  ←→ time";
	bool shows_filter = !view->opened && (view->is_typing || *view->filter);
	AUTO_FREE char *filter = xasprintf("filter: %s%s", view->filter,
					   view->is_typing ? "█" : "  (Esc clears it)");

	screen_put(screen_lines() - 1, 0, screen_columns(),
		   shows_filter ? STYLE_TITLE : STYLE_QUIET, shows_filter ? filter : keys);
}

void draw_view(struct view *view)
{
	screen_clear();
	draw_title(view);
	if (view->shows_help)
		draw_text(1, screen_lines() - 1, help);
	else if (view->opened)
		draw_details(view);
	else
		draw_list(view);
	draw_footer(view);
}
