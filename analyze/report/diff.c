/*
 * cganalyze diff: what changed between two recordings. schema/diff/side.sql sums each of them up,
 * into one scratch database in which schema/diff/compare.sql matches and ranks the sums.
 */
#include "analyze/command.h"
#include "analyze/embedded.h"
#include "analyze/report/caveats.h"
#include "analyze/report/output.h"
#include "analyze/report/stable_name.h"
#include "base/diagnostics.h"
#include "base/text.h"
#include "base/usage.h"

static const char help[] =
	"usage: cganalyze diff BEFORE[:RECORDING] AFTER[:RECORDING] [OPTIONS] [FILTERS]\n\n"
	"Ranks what changed between two databases, or two recordings in them, per second\n"
	"recorded. Workloads are matched by name, whatever their ids and pod suffixes.\n\n"
	"  --by cgroup|symbol     compare workloads (the default), or their functions\n" OUTPUT_HELP
	"\n" FILTERS_HELP "\nExamples:\n"
	"  cganalyze diff monday.db tuesday.db\n"
	"  cganalyze diff perf.db:1 perf.db:2 --by symbol --cgroup-glob 'shop/*'\n";

enum { BEFORE, AFTER, NR_SIDES };

struct side {
	const char *name; /* as it was given */
	sqlite3 *db;
	struct filters filters;
};

struct diff {
	struct side sides[NR_SIDES];
	bool by_symbol, wants_help;
	struct output output;
};

static void diff_release(struct diff *diff)
{
	for (int i = 0; i < NR_SIDES; i++) {
		filters_release(&diff->sides[i].filters);
		sqlite3_close_v2(diff->sides[i].db);
	}
}

static int parse_option(struct diff *diff, int option, char **argv, struct error *err)
{
	switch (option) {
	case 'h':
		diff->wants_help = true;
		return 0;
	case 'F':
		return output_parse_format(&diff->output, optarg, err);
	case 'b':
		diff->by_symbol = strcasecmp(optarg, "symbol") == 0;
		if (!diff->by_symbol && strcasecmp(optarg, "cgroup") != 0)
			return fail_usage(err, "--by takes cgroup or symbol, not '%s'", optarg);
		return 0;
	default:
		if (!is_filter_option(option))
			return fail_getopt(err, option, argv, "cganalyze diff");
		if (filters_parse(&diff->sides[BEFORE].filters, option, optarg, err) < 0)
			return -1;
		return filters_parse(&diff->sides[AFTER].filters, option, optarg, err);
	}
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
	if (filters_check(&side->filters, side->db, err) < 0)
		return fail_within(err, "%s", side->name);
	return 0;
}

/* Gives both sides the same :event and :unit: the first that both have sampled. */
static int choose_event(struct diff *diff, struct error *err)
{
	struct side *before = &diff->sides[BEFORE], *after = &diff->sides[AFTER];
	AUTO(sqlite3_finalize)
	sqlite3_stmt *events =
		filters_prepare(&before->filters, before->db,
				"SELECT name, unit FROM selected_events WHERE sample_count "
				"ORDER BY name = 'offcpu-time', event_index, recording_id",
				err);
	int more;

	if (!events)
		return -1;
	while ((more = database_step(events, err)) > 0) {
		AUTO_FREE char *match = NULL;

		parameters_set_text(&after->filters.parameters, "event", column_text(events, 0));
		parameters_set_text(&after->filters.parameters, "unit", column_text(events, 1));
		if (filters_ask(&after->filters, after->db,
				"SELECT 1 FROM selected_events WHERE sample_count AND unit = :unit",
				&match, err) < 0)
			return -1;
		if (match) {
			parameters_set_text(&before->filters.parameters, "event",
					    column_text(events, 0));
			return 0;
		}
	}
	return more < 0 ?
		       -1 :
		       fail(err,
			    "%s and %s have no sampled event in common%s; 'cganalyze report -d DB' shows theirs",
			    before->name, after->name,
			    before->filters.from.kind || before->filters.to.kind ? " at that time" :
										   "");
}

static void rename_in_sql(sqlite3_context *call, sqlite3_value *name, char *(*rename)(const char *))
{
	const char *text = (const char *)sqlite3_value_text(name);

	if (text)
		sqlite3_result_text(call, rename(text), -1, free);
}

static void without_pod_suffix(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	rename_in_sql(call, argv[argc - 1], name_without_pod_suffix);
}

static void without_ids(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	rename_in_sql(call, argv[argc - 1], name_without_ids);
}

static sqlite3 *open_scratch(struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;

	if (sqlite3_open(":memory:", &db) ||
	    sqlite3_create_function(db, "without_pod_suffix", 1, SQLITE_UTF8, NULL,
				    without_pod_suffix, NULL, NULL) ||
	    sqlite3_create_function(db, "without_ids", 1, SQLITE_UTF8, NULL, without_ids, NULL,
				    NULL) ||
	    sqlite3_exec(
		    db,
		    "BEGIN; CREATE TABLE sides (is_after, label, pod_label, process, is_idle, symbol, dso, samples, rate)",
		    NULL, NULL, NULL)) {
		fail_sqlite(err, db);
		return NULL;
	}
	return TAKE(db);
}

static int copy_side(struct side *side, bool is_after, sqlite3 *scratch, struct error *err)
{
	AUTO_FREE char *timeless = NULL;
	AUTO(sqlite3_finalize)
	sqlite3_stmt *insert = database_prepare(
		scratch, "INSERT INTO sides VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", err);
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(&side->filters, side->db,
					     embedded_text("schema/diff/side.sql"), err);
	int more;

	if (!insert || !rows ||
	    filters_ask(&side->filters, side->db,
			"SELECT count(*) FROM selected_recordings HAVING total(span_ns) <= 0",
			&timeless, err) < 0)
		return -1;
	if (timeless)
		return fail(err, "it has no duration, so there is no rate to compare");
	sqlite3_bind_int(insert, 1, is_after);
	while ((more = database_step(rows, err)) > 0) {
		for (int i = 0; i < sqlite3_column_count(rows); i++)
			sqlite3_bind_value(insert, i + 2, sqlite3_column_value(rows, i));
		if (database_step(insert, err) < 0)
			return -1;
		sqlite3_reset(insert);
	}
	return more;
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
		if (!diff->by_symbol)
			column->flags &= ~COLUMN_NAMED;

	uint64_t stop = output_settle_limit(&output, &filters->parameters);
	AUTO(sqlite3_finalize) sqlite3_stmt *changes = filters_prepare(filters, scratch, sql, err);
	int64_t rows = changes ? output_print(&output, changes, err) : -1;

	if (!rows)
		notice("no rows: the filters leave no samples on either side");
	output_mention_stop(stop, rows);
	return rows < 0 ? -1 : 0;
}

static int compare(struct diff *diff, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *scratch = open_scratch(err);
	const char *affects = diff->by_symbol ? AFFECTS_SAMPLES " " AFFECTS_CGROUPS
								" " AFFECTS_SYMBOLS :
						AFFECTS_SAMPLES " " AFFECTS_CGROUPS;

	if (!scratch || open_side(&diff->sides[BEFORE], err) < 0 ||
	    open_side(&diff->sides[AFTER], err) < 0 || choose_event(diff, err) < 0)
		return -1;
	for (struct side *side = diff->sides; side < diff->sides + NR_SIDES; side++) {
		parameters_set_integer(&side->filters.parameters, "by_symbol", diff->by_symbol);
		parameters_set_text(&side->filters.parameters, "source", side->name);
		if (copy_side(side, side == &diff->sides[AFTER], scratch, err) < 0)
			return fail_within(err, "%s", side->name);
	}
	if (print_changes(diff, scratch, err) < 0)
		return -1;
	for (struct side *side = diff->sides; side < diff->sides + NR_SIDES; side++)
		if (caveats_print(&side->filters, side->db, affects, err) < 0)
			return -1;
	return 0;
}

static int run_diff(int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{ "by", required_argument, NULL, 'b' },
		{ "format", required_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		FILTER_OPTIONS,
		{ 0 },
	};
	SCOPED(diff_release)
	struct diff diff = {
		.sides = { { .filters = NO_FILTERS }, { .filters = NO_FILTERS } },
	};

	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
		if (parse_option(&diff, option, argv, err) < 0)
			return -1;
	if (diff.wants_help) {
		fputs(help, stdout);
		return 0;
	}
	if (argc - optind != NR_SIDES)
		return fail_usage(err, "diff takes two databases; see 'cganalyze diff --help'");
	diff.sides[BEFORE].name = argv[optind];
	diff.sides[AFTER].name = argv[optind + 1];
	return compare(&diff, err);
}

COMMAND(diff, "rank what changed between two recordings", run_diff);
