/* cganalyze report: runs a report's SQL under the filters, and says what its reader should know. */
#include "analyze/command.h"
#include "analyze/report/catalog.h"
#include "analyze/report/caveats.h"
#include "analyze/report/query.h"
#include "analyze/report/script.h"
#include "base/diagnostics.h"
#include "base/text.h"
#include "base/usage.h"

static const char help[] =
	"usage: cganalyze report [NAME [FUNCTION] | FILE.sql] [-d DB] [OPTIONS] [FILTERS]\n\n"
	"Prints a report: by default top, the cgroups by their share of the samples.\n\n"
	"  -d, --database DB      default " DEFAULT_DATABASE "\n"
	"  --list                 name the reports; 'report NAME --help' describes one\n"
	"  --show-sql             print the query instead of running it\n"
	"  --by LEVEL             add cgroups up by container, pod, namespace, unit or host\n"
	"  --symbol FUNCTION      for callers and callees\n"
	"  --param NAME=VALUE     the value of :NAME in the query\n" OUTPUT_HELP "\n" FILTERS_HELP
	"\nExamples:\n"
	"  cganalyze report top --by pod\n"
	"  cganalyze report symbols --cgroup shop/api-7d9c/server --from 10 --to 20\n"
	"  cganalyze report callers json_encode\n"
	"  cganalyze report counts --format csv > counts.csv\n";

struct report {
	const char *name, *database;
	struct filters filters;
	struct output output;
	bool wants_help, wants_list, wants_sql;
	struct layout layout;
	char *source, *sql; /* as written, and with its selections */
};

static void report_release(struct report *report)
{
	filters_release(&report->filters);
	layout_release(&report->layout);
	free(report->source);
	free(report->sql);
}

static int parse_level(struct parameters *parameters, const char *level, struct error *err)
{
	static const char *const levels[] = { "cgroup",	   "container", "pod",
					      "namespace", "unit",	"host" };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (strcasecmp(level, levels[i]) == 0) {
			parameters_set_text(parameters, "by", levels[i]);
			return 0;
		}
	}
	return fail_usage(err, "--by takes container, pod, namespace, unit or host, not '%s'",
			  level);
}

static int parse_option(struct report *report, int option, char **argv, struct error *err)
{
	struct parameters *parameters = &report->filters.parameters;

	switch (option) {
	case 'd':
		report->database = optarg;
		return 0;
	case 'h':
		report->wants_help = true;
		return 0;
	case 'l':
		report->wants_list = true;
		return 0;
	case 'q':
		report->wants_sql = true;
		return 0;
	case 's':
		parameters_set_text(parameters, "symbol", optarg);
		return 0;
	case 'b':
		return parse_level(parameters, optarg, err);
	case 'p':
		return parameters_parse(parameters, optarg, err);
	case 'F':
		return output_parse_format(&report->output, optarg, err);
	default:
		return is_filter_option(option) ?
			       filters_parse(&report->filters, option, optarg, err) :
			       fail_getopt(err, option, argv, "cganalyze report");
	}
}

static int parse_arguments(struct report *report, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{ "database", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "list", no_argument, NULL, 'l' },
		{ "show-sql", no_argument, NULL, 'q' },
		{ "symbol", required_argument, NULL, 's' },
		{ "by", required_argument, NULL, 'b' },
		{ "param", required_argument, NULL, 'p' },
		{ "format", required_argument, NULL, 'F' },
		FILTER_OPTIONS,
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, ":d:h", options, NULL)) != -1;)
		if (parse_option(report, option, argv, err) < 0)
			return -1;
	if (optind < argc)
		report->name = argv[optind++];
	if (optind < argc && !filters_text(&report->filters, "symbol"))
		parameters_set_text(&report->filters.parameters, "symbol", argv[optind++]);
	if (optind < argc)
		return fail_usage(err, "'%s' is one word too many; see 'cganalyze report --help'",
				  argv[optind]);
	return 0;
}

/* --limit works on any query. In @NAME and $NAME, the name is a word of its own. */
static const char *unused_parameter(const struct report *report)
{
	const struct map *given = &report->filters.parameters.by_name;

	map_for_each(struct parameter, parameter, given) {
		const char *name = map_key(given, parameter);
		AUTO_FREE char *with_colon = xasprintf(":%s", name);

		if (!text_equal(name, "limit") && !query_mentions(report->sql, with_colon) &&
		    !query_mentions(report->sql, name))
			return name;
	}
	return NULL;
}

/* What the query would ignore must not look as if it had been applied. */
static int check_parameters(const struct report *report, struct error *err)
{
	static const struct {
		const char *parameter, *option;
	} options[] = {
		{ ":by", "--by" },	   { ":symbol", "a function" },
		{ ":cgroup", "--cgroup" }, { ":cgroup_glob", "--cgroup-glob" },
		{ ":event", "--event" },   { ":recording", "--recording" },
		{ ":from_ns", "--from" },  { ":to_ns", "--to" },
	};
	const char *event = filters_text(&report->filters, "event");

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (filters_text(&report->filters, options[i].parameter + 1) &&
		    !query_mentions(report->sql, options[i].parameter))
			return fail_usage(err, "report %s does not take %s: its query has no %s",
					  report->name, options[i].option, options[i].parameter);

	const char *unused = unused_parameter(report);

	if (unused)
		return fail_usage(err, "report %s does not take --param %s: its query has no :%s",
				  report->name, unused, unused);
	if (event && report->layout.event && !text_equal(event, report->layout.event))
		return fail_usage(err, "report %s is about the event %s alone", report->name,
				  report->layout.event);
	if (query_mentions(report->sql, ":symbol") && !filters_text(&report->filters, "symbol") &&
	    !report->wants_sql)
		return fail_usage(
			err,
			"name a function, as in 'cganalyze report %s main'; 'cganalyze report symbols' lists them",
			report->name);
	return 0;
}

static int explain_emptiness(const struct report *report, sqlite3 *db, struct error *err)
{
	AUTO_FREE char *reason = NULL;

	if (filters_ask(
		    &report->filters, db,
		    "SELECT CASE"
		    "  WHEN NOT EXISTS (SELECT 1 FROM recordings) THEN 'the database has no recordings'"
		    "  WHEN NOT EXISTS (SELECT 1 FROM selected_recordings)"
		    "    THEN 'nothing was recorded at that time; ' || iif(:recording IS NULL,"
		    "      'see ''cganalyze report recordings''', 'with --recording, seconds count from its start')"
		    "  WHEN :event NOT IN (SELECT name FROM selected_events) AND NOT :of_counts"
		    "    THEN :event || ' was counted but not sampled; see ''cganalyze report counts'''"
		    "  WHEN :symbol NOT IN (SELECT name FROM _symbol WHERE name NOT NULL)"
		    "    THEN 'no stack has this function; did you mean ' || (SELECT group_concat(name, ' or ')"
		    "      FROM (SELECT DISTINCT name FROM _symbol WHERE instr(lower(name), lower(:symbol))"
		    "        ORDER BY length(name), name LIMIT 3)) || '?' "
		    "END",
		    &reason, err) < 0)
		return -1;

	const struct filters *filters = &report->filters;
	bool is_narrowed = filters_text(filters, "cgroup") ||
			   filters_text(filters, "cgroup_glob") || filters_text(filters, "event") ||
			   filters->from.kind || filters->to.kind;

	notice("no rows: %s%s", !reason && is_narrowed ? "the filters leave nothing, or " : "",
	       reason			    ?:
		       report->layout.empty ?:
					      "the query gave none");
	return 0;
}

static bool shows_main_event(const struct report *report)
{
	return query_mentions(report->sql, "main_events") &&
	       (!report->layout.columns.len || layout_column(&report->layout, "event"));
}

/* With any LIMIT, even -1, SQLite sorts by inserting into a b-tree: slow, once that spills. */
static void drop_final_limit(char *sql)
{
	static const char limit[] = "\nLIMIT :limit;\n";

	if (strlen(sql) > strlen(limit) && text_equal(sql + strlen(sql) - strlen(limit), limit))
		sql[strlen(sql) - strlen(limit)] = '\0';
}

static int print_report(struct report *report, sqlite3 *db, struct error *err)
{
	struct filters *filters = &report->filters;

	report->output.layout = &report->layout;

	uint64_t stop = output_settle_limit(&report->output, &filters->parameters);

	if (filters_stage(filters, db, report->source, err) < 0)
		return -1;

	AUTO_FREE char *sql = query_expand(report->source, &filters->staged);
	struct script script = { db, &filters->parameters, report->output,
				 .file = text_equal(report->source, sql) ? report->name : NULL };

	if (!report->output.max_rows)
		drop_final_limit(sql);

	int64_t rows = script_run(&script, sql, err);

	if (rows < 0)
		return script.file ? -1 : fail_within(err, "%s", report->name);
	parameters_set_integer(&filters->parameters, "of_counts",
			       query_mentions(report->source, "count_sums"));
	if (!rows && explain_emptiness(report, db, err) < 0)
		return -1;
	output_mention_stop(stop, rows);
	if (rows && shows_main_event(report) && caveats_print_unsampled_event(filters, db, err) < 0)
		return -1;
	if (shows_main_event(report) && caveats_print_other_events(filters, db, err) < 0)
		return -1;
	if (text_equal(report->layout.affects, AFFECTS_NOTHING))
		return 0;
	return caveats_print(filters, db,
			     report->layout.affects ?: AFFECTS_SAMPLES " " AFFECTS_CGROUPS, err);
}

static int run_report(int argc, char **argv, struct error *err)
{
	SCOPED(report_release)
	struct report report = { .database = DEFAULT_DATABASE, .filters = NO_FILTERS };
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;

	if (parse_arguments(&report, argc, argv, err) < 0)
		return -1;
	if (report.wants_help && !report.name) {
		fputs(help, stdout);
		return 0;
	}
	if (report.wants_list) {
		catalog_list();
		return 0;
	}
	report.name = report.name ?: "top";
	report.source = catalog_read(report.name, err);
	if (!report.source || layout_parse(&report.layout, report.source, err) < 0)
		return -1;
	if (report.wants_help) {
		catalog_describe(report.source);
		return 0;
	}
	report.sql = query_expand(report.source, NULL);
	if (check_parameters(&report, err) < 0)
		return -1;

	/* The query can be shown without a database, unless a date has to be placed in one. */
	if (!report.wants_sql || access(report.database, F_OK) == 0 ||
	    report.filters.from.kind == MOMENT_UNIX || report.filters.to.kind == MOMENT_UNIX) {
		db = database_open(report.database, DATABASE_READ, err);
		/* One transaction, so that a load or drop beside us cannot come between tables. */
		if (!db || database_run(db, "BEGIN", err) < 0 ||
		    filters_check(&report.filters, db, err) < 0)
			return -1;
	}
	if (!report.wants_sql)
		return print_report(&report, db, err);
	if (!filters_limit(&report.filters))
		parameters_set_integer(&report.filters.parameters, "limit", -1);

	AUTO_FREE char *standalone = parameters_write_into(&report.filters.parameters, report.sql);

	fputs(standalone, stdout);
	return 0;
}

COMMAND(report, "print a report: top, tree, symbols and more, or your own SQL file", run_report);
