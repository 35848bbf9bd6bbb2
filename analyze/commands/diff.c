/*
 * cganalyze diff: what changed between two recordings, or two windows. schema/diff/side.sql sums
 * each of them up, into one scratch database in which schema/diff/compare.sql ranks the changes.
 */
#include "analyze/commands/default_database.h"
#include "analyze/commands/diff/scratch.h"
#include "analyze/query/caveats.h"
#include "analyze/render/output.h"
#include "analyze/store/embedded.h"
#include "base/diagnostics.h"
#include "base/text.h"

#define DETAILS "cgroup|symbol|stack"
#define SLEEP_EVENT "offcpu-time"

enum detail { BY_CGROUP, BY_SYMBOL, BY_STACK };
enum { BEFORE, AFTER, NR_SIDES };
enum { OPT_BEFORE = OPTION_FIRST_KEY, OPT_AFTER, OPT_BY };

static const struct option_row option_rows[] = {
	OPTION(OPT_BEFORE, "before", "FROM..TO",
	       "The first of two windows. Its ends are times as for --from."),
	OPTION(OPT_AFTER, "after", "FROM..TO", "The second window."),
	OPTION(OPT_BY, "by", DETAILS,
	       "Compare workloads (the default), their functions, or their call paths."),
	OPTION('d', "database", "DB", "The same as naming one database."),
	OUTPUT_FORMAT_OPTION,
	OPTION_TABLE(filter_options),
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze diff",
	.synopsis = "DB[:RECORDING] [DB[:RECORDING]] [OPTIONS] [FILTERS]",
	.description =
		"Ranks what changed between two databases, two recordings, or two windows of one "
		"database, per second recorded. Workloads are matched by name, whatever their ids and "
		"pod suffixes.",
	.options = option_rows,
	.epilogue =
		"Examples:\n"
		"  cganalyze diff monday.db tuesday.db\n"
		"  cganalyze diff perf.db:1 perf.db:2 --by symbol --cgroup-glob 'shop/*'\n"
		"  cganalyze diff perf.db --before 02:50..02:55 --after 03:00..03:05 --by stack\n",
};

struct side {
	const char *name; /* as it was given */
	const char *window; /* likewise, or NULL */
	sqlite3 *db;
	struct filters filters;
};

struct diff {
	struct side sides[NR_SIDES];
	enum detail detail;
	bool wants_help;
	struct output output;
};

struct event {
	char *name, *unit;
	bool is_counted;
};

typedef VECTOR(struct event) event_vector;

static void diff_release(struct diff *diff)
{
	for (int i = 0; i < NR_SIDES; i++) {
		filters_release(&diff->sides[i].filters);
		sqlite3_close_v2(diff->sides[i].db);
	}
}

static void events_release(event_vector *events)
{
	vector_for_each(event, events) {
		free(event->name);
		free(event->unit);
	}
	vector_release(events);
}

static int parse_option(struct diff *diff, int option, struct error *err)
{
	int detail;

	switch (option) {
	case 'h':
		diff->wants_help = true;
		return 0;
	case 'd':
		diff->sides[BEFORE].name = diff->sides[AFTER].name = optarg;
		return 0;
	case OUTPUT_FORMAT_KEY:
		return output_parse_format(&diff->output, optarg, err);
	case OPT_BEFORE:
	case OPT_AFTER:
		diff->sides[option == OPT_BEFORE ? BEFORE : AFTER].window = optarg;
		return 0;
	case OPT_BY:
		detail = option_choice("--by", optarg, DETAILS, err);
		diff->detail = detail < 0 ? BY_CGROUP : (enum detail)detail;
		return detail < 0 ? -1 : 0;
	default:
		if (!is_filter_option(option) ||
		    filters_parse(&diff->sides[BEFORE].filters, option, optarg, err) < 0)
			return -1;
		return filters_parse(&diff->sides[AFTER].filters, option, optarg, err);
	}
}

static int name_sides(struct diff *diff, int count, char **names, struct error *err)
{
	struct side *before = &diff->sides[BEFORE], *after = &diff->sides[AFTER];

	if (count > (before->name ? 0 : NR_SIDES) ||
	    (count < NR_SIDES && !(before->window && after->window)))
		return fail_usage(
			err,
			"diff takes two databases, or one with --before and --after; see 'cganalyze diff --help'");
	if ((before->window || after->window) && time_window_is_set(&before->filters.window))
		return fail_usage(err, "give either --from and --to, or --before and --after");
	if (!before->name) {
		before->name = count ? names[0] : database_to_read();
		after->name = count == NR_SIDES ? names[1] : before->name;
	}
	for (struct side *side = before; side <= after; side++)
		if (side->window && time_window_parse(side->window, &side->filters.window, err) < 0)
			return -1;
	return 0;
}

static int fail_on_side(struct error *err, const struct side *side)
{
	return fail_within(err, "%s%s%s", side->name, side->window ? " " : "", side->window ?: "");
}

static int check_duration(const struct side *side, struct error *err)
{
	AUTO_FREE char *has_time = NULL;

	if (filters_ask(&side->filters, side->db,
			"SELECT 1 FROM selected_recordings WHERE span_ns > 0", &has_time, err) < 0)
		return -1;
	if (has_time)
		return 0;
	if (time_window_is_set(&side->filters.window))
		return fail(err,
			    "nothing was recorded at that time; see 'cganalyze report recordings'");
	return fail(err, "the recording has no duration, so there is no rate to compare");
}

/* A file whose own name ends in :N wins. */
static int open_side(struct side *side, struct error *err)
{
	AUTO_FREE char *path = xstrdup(side->name);
	char *colon = strrchr(path, ':');
	uint64_t recording;

	if (colon && text_to_u64(colon + 1, &recording) && access(path, F_OK) != 0) {
		*colon = '\0';
		if (filters_parse(&side->filters, FILTER_RECORDING, colon + 1, err) < 0)
			return -1;
	}
	side->db = database_open(path, DATABASE_READ, err);
	if (!side->db)
		return -1;
	if (database_run(side->db, "BEGIN", err) < 0 ||
	    filters_check(&side->filters, side->db, err) < 0 || check_duration(side, err) < 0)
		return fail_on_side(err, side);
	return 0;
}

/* What the side can compare, in the order of preference. Counts have no functions. */
static int list_events(const struct side *side, enum detail detail, event_vector *events,
		       struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(
		&side->filters, side->db,
		"SELECT name, unit, 0, name = '" SLEEP_EVENT "', min(event_index), min(event_key) "
		"FROM selected_events WHERE sample_count GROUP BY name, unit UNION ALL "
		"SELECT event, unit, 1, 0, 0, min(counter_key) FROM selected_counters "
		"WHERE event = coalesce(:event, event) AND :frames IS NULL GROUP BY event, unit "
		"ORDER BY 3, 4, 5, 6",
		err);
	int more = -1;

	while (rows && (more = database_step(rows, err)) > 0)
		if (detail == BY_CGROUP || !sqlite3_column_int(rows, 2))
			vector_add(events, (struct event){ xstrdup(column_text(rows, 0)),
							   xstrdup(column_text(rows, 1)),
							   sqlite3_column_int(rows, 2) });
	return more;
}

/* The first of `ours` that `theirs` has too, and that has this name unless that is NULL. */
static const struct event *shared_event(const event_vector *ours, const event_vector *theirs,
					const char *name)
{
	vector_for_each(event, ours)
		vector_for_each(other, theirs)
			if (text_equal(event->name, name ?: event->name) &&
			    text_equal(event->name, other->name) &&
			    text_equal(event->unit, other->unit) &&
			    event->is_counted == other->is_counted)
				return event;
	return NULL;
}

static int add_event(struct diff *diff, const struct event *event, sqlite3 *scratch,
		     struct error *err)
{
	static const char *const details[] = { "cgroup", "symbol", "stack" };

	for (struct side *side = diff->sides; side < diff->sides + NR_SIDES; side++) {
		struct parameters *parameters = &side->filters.parameters;
		AUTO(sqlite3_finalize) sqlite3_stmt *rows = NULL;

		parameters_set_text(parameters, "event", event->name);
		parameters_set_text(parameters, "unit", event->unit);
		parameters_set_integer(parameters, "is_counted", event->is_counted);
		parameters_set_text(parameters, "detail", details[diff->detail]);
		if (filters_apply(&side->filters, side->db, err) == 0)
			rows = filters_prepare(&side->filters, side->db,
					       embedded_text("schema/diff/side.sql"), err);
		if (!rows || scratch_add_side(scratch, side == &diff->sides[AFTER], rows, err) < 0)
			return fail_on_side(err, side);
	}
	return 0;
}

static int print_changes(struct diff *diff, sqlite3 *scratch, struct error *err)
{
	const char *sql = embedded_text("schema/diff/compare.sql");
	struct filters *filters = &diff->sides[AFTER].filters;
	SCOPED(layout_release) struct layout layout = { 0 };
	struct output output = { diff->output.format, .layout = &layout };

	if (layout_parse(&layout, sql, err) < 0)
		return -1;
	/* By cgroup, a row's lack of a function is no unknown function. */
	vector_for_each(column, &layout.columns)
		if (diff->detail == BY_CGROUP)
			column->flags &= ~COLUMN_NAMED;

	uint64_t stop = output_settle_limit(&output, &filters->parameters);
	AUTO(sqlite3_finalize) sqlite3_stmt *changes = filters_prepare(filters, scratch, sql, err);
	int64_t rows = changes ? output_print(&output, changes, err) : -1;

	if (!rows)
		notice("no rows: nothing matches the filters on either side");
	output_mention_stop(stop, rows);
	return rows < 0 ? -1 : 0;
}

static int print_caveats(struct diff *diff, bool of_counts, bool of_sleeps, struct error *err)
{
	static const char *const by_detail[] = { "", AFFECTS_SYMBOLS,
						 AFFECTS_SYMBOLS " " CAVEAT_STACKS };
	SCOPED(caveats_release) struct caveats caveats = NO_CAVEATS;
	AUTO_FREE char *affects =
		xasprintf(AFFECTS_CGROUPS " %s %s %s", of_counts ? AFFECTS_COUNTS : AFFECTS_SAMPLES,
			  of_sleeps ? AFFECTS_OFFCPU : "", by_detail[diff->detail]);

	for (struct side *side = diff->sides; side < diff->sides + NR_SIDES; side++) {
		if (!text_equal(diff->sides[BEFORE].name, diff->sides[AFTER].name))
			parameters_set_text(&side->filters.parameters, "source", side->name);
		if (caveats_gather(&caveats, &side->filters, side->db, affects, err) < 0)
			return -1;
	}
	caveats_say(&caveats);
	return 0;
}

static int compare(struct diff *diff, struct error *err)
{
	struct side *before = &diff->sides[BEFORE], *after = &diff->sides[AFTER];
	SCOPED(events_release) event_vector ours = { 0 }, theirs = { 0 };
	AUTO(sqlite3_close_v2) sqlite3 *scratch = scratch_open(err);

	if (!scratch || open_side(before, err) < 0 || open_side(after, err) < 0 ||
	    list_events(before, diff->detail, &ours, err) < 0 ||
	    list_events(after, diff->detail, &theirs, err) < 0)
		return -1;

	const struct event *event = shared_event(&ours, &theirs, NULL);
	const struct event *sleeps = shared_event(&ours, &theirs, SLEEP_EVENT);

	if (!event)
		return fail(
			err,
			"%s and %s have no sampled event in common%s; 'cganalyze report -d DB' shows theirs",
			before->name, after->name,
			diff->detail == BY_CGROUP ? ", and no counted one" : "");

	/* A call path gets slower by running or by sleeping, so those two times are ranked as one.
	 */
	bool adds_sleeps = sleeps && sleeps != event && diff->detail == BY_STACK &&
			   text_equal(event->unit, sleeps->unit);

	if ((adds_sleeps && add_event(diff, sleeps, scratch, err) < 0) ||
	    add_event(diff, event, scratch, err) < 0 || print_changes(diff, scratch, err) < 0)
		return -1;
	if (sleeps && sleeps != event && !adds_sleeps)
		notice("this shows %s; --event " SLEEP_EVENT " compares the time asleep",
		       event->name);
	return print_caveats(diff, event->is_counted, adds_sleeps || sleeps == event, err);
}

static int run_diff(int argc, char **argv, struct error *err)
{
	SCOPED(diff_release)
	struct diff diff = {
		.sides = { { .filters = NO_FILTERS }, { .filters = NO_FILTERS } },
	};

	for (int option; (option = option_next(&usage, argc, argv, err));)
		if (parse_option(&diff, option, err) < 0)
			return -1;
	if (diff.wants_help) {
		usage_print(&usage);
		return 0;
	}
	return name_sides(&diff, argc - optind, argv + optind, err) < 0 ? -1 : compare(&diff, err);
}

COMMAND(diff, "rank what changed between two recordings or two windows", run_diff);
