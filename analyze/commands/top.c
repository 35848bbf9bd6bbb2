/* cganalyze top: the live view. It reads a database that `follow` writes, or feeds one itself. */
#include "analyze/commands/command.h"
#include "analyze/commands/default_database.h"
#include "analyze/commands/top/draw.h"
#include "analyze/commands/top/feed.h"
#include "analyze/render/screen.h"

enum { POLL_MS = 100, BUSY_POLL_MS = 20 };

static const struct option_row rows[] = {
	OPTION('d', "database", "DB",
	       "Show this database. Default: the one that is being followed, in this folder or in "
	       "/var/lib/cgrec."),
	OPTION('G', "cgroup", "CGROUP,...",
	       "Record these cgroups and their descendants, instead of showing a database."),
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze top",
	.synopsis = "[-d DB | -G CGROUP,...]",
	.description =
		"Shows cgroups by CPU, waits, blocked time and memory, live. If no database is being "
		"followed, it starts cgrec itself, which needs root, and removes the recording at "
		"the end.",
	.options = rows,
	.epilogue = TOP_KEYS "\n"
			     "Examples:\n"
			     "  sudo cganalyze top\n"
			     "  sudo cganalyze top -G kubepods.slice\n"
			     "  cganalyze top -d perf.db\n",
};

struct top {
	const char *path;
	sqlite3 *db;
	struct feed *feed;
	struct view view;
	int64_t data_version;
};

static void top_release(struct top *top)
{
	screen_close();
	view_release(&top->view);
	sqlite3_close_v2(top->db);
	feed_free(top->feed);
}

static int request_details(struct top *top, struct error *err)
{
	struct view *view = &top->view;
	struct detail_query query = { .database = top->path,
				      .cgroup = view->opened,
				      .window = view->window,
				      .has_wall_clock = view->extent.has_wall_clock,
				      .columns = screen_columns(),
				      .rows = draw_detail_rows() };

	return view->opened ? detail_request(&view->detail, &query, err) : 0;
}

/* Reads again if the user asks for other data, or if new data has moved the window. */
static int update(struct top *top, bool is_asked, struct error *err)
{
	struct view *view = &top->view;
	struct time_span before = view->window;
	int64_t version;

	if (!top->db)
		return 0;
	if (database_number(top->db, "PRAGMA data_version", &version, err) < 0)
		return -1;
	if (EXCHANGE(top->data_version, version) == version && !is_asked)
		return 0;
	if (database_run(top->db, "BEGIN", err) < 0 ||
	    top_extent_read(&view->extent, top->db, err) < 0)
		return -1;
	view_place_window(view);
	if (is_asked || before.end_ns != view->window.end_ns) {
		if (top_rows_read(&view->rows, top->db, &view->extent, view->window,
				  view_level(view), err) < 0 ||
		    request_details(top, err) < 0)
			return -1;
		view_arrange(view);
	}
	return database_run(top->db, "COMMIT", err);
}

/* Our own follower makes its database only after a moment. */
static int watch_feed(struct top *top, struct error *err)
{
	if (feed_check(top->feed, err) < 0)
		return -1;
	if (top->db || access(top->path, F_OK) < 0)
		return 0;
	top->db = database_open(top->path, DATABASE_READ, err);
	return top->db ? 0 : -1;
}

static int show(struct top *top, struct error *err)
{
	int columns = screen_columns(), lines = screen_lines();

	for (enum view_need need = NEEDS_DATA; need != NEEDS_END;) {
		bool is_resized = (EXCHANGE(columns, screen_columns()) != columns) |
				  (EXCHANGE(lines, screen_lines()) != lines);

		if ((top->feed && watch_feed(top, err) < 0) ||
		    update(top, need == NEEDS_DATA || is_resized, err) < 0)
			return -1;

		bool is_busy = detail_collect(&top->view.detail);

		draw_view(&top->view);
		need = view_take_key(&top->view, screen_key(is_busy ? BUSY_POLL_MS : POLL_MS));
	}
	return 0;
}

static int run_top(int argc, char **argv, struct error *err)
{
	SCOPED(top_release) struct top top = { 0 };
	const char *cgroups = NULL;

	for (int key; (key = option_next(&usage, argc, argv, err));) {
		if (key == 'h')
			usage_print(&usage);
		if (key < 0 || key == 'h')
			return key < 0 ? -1 : 0;
		*(key == 'd' ? &top.path : &cgroups) = optarg;
	}
	if (optind < argc)
		return fail_usage(err, "unexpected '%s': -d names a database, and -G cgroups",
				  argv[optind]);
	if (top.path && cgroups)
		return fail_usage(err, "-d shows a database and -G records a new one; choose one");
	if (!top.path && !cgroups)
		top.path = followed_database();
	if (top.path && !(top.db = database_open(top.path, DATABASE_READ, err)))
		return -1;
	top.view.source = top.path ?: "own recording";
	if (screen_open(err) < 0)
		return -1;
	if (!top.path) {
		top.feed = feed_start(cgroups, err);
		if (!top.feed)
			return -1;
		top.path = top.feed->database;
	}
	return show(&top, err);
}

COMMAND(top, "show the cgroups live, full screen", run_top);
