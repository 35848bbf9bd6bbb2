/* cganalyze report: its command line, and --watch. */
#include <time.h>

#include "analyze/commands/default_database.h"
#include "analyze/commands/report/run.h"
#include "analyze/query/catalog.h"
#include "base/clock.h"
#include "base/text.h"

#define CLEAR_SCREEN "\033[H\033[J"
#define WATCH_NS (2 * NSEC_PER_SEC)
#define LEAST_WATCH_NS (100 * NSEC_PER_MSEC)

enum {
	OPT_LIST = OPTION_FIRST_KEY,
	OPT_SHOW_SQL,
	OPT_WATCH,
	OPT_BY,
	OPT_SYMBOL,
	OPT_TREE,
	OPT_PARAM
};

static const struct option_row option_rows[] = {
	DATABASE_TO_READ_OPTION,
	OPTION(OPT_LIST, "list", NULL,
	       "List the reports. 'report NAME --help' describes one and its columns."),
	OPTION(OPT_SHOW_SQL, "show-sql", NULL, "Print the query instead of running it."),
	OPTION(OPT_WATCH, "watch", "[=DURATION]",
	       "Draw the report again every 2 s, or at this interval, until Ctrl-C. With "
	       "--from -1m it shows the latest minute of a database that grows."),
	OPTION(OPT_BY, "by", "container|pod|namespace|unit|host",
	       "Show one row for each container, pod and so on, with the sum of its cgroups."),
	OPTION(OPT_SYMBOL, "symbol", "FUNCTION",
	       "The function that callers, callees or calls reports on."),
	OPTION(OPT_TREE, "tree", NULL, "For calls: a tree from the roots of the stacks."),
	OPTION(OPT_PARAM, "param", "NAME=VALUE", "The value of :NAME in the query."),
	OUTPUT_FORMAT_OPTION,
	OPTION_TABLE(filter_options),
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze report",
	.synopsis = "[NAME [FUNCTION] | FILE.sql] [-d DB] [OPTIONS] [FILTERS]",
	.description =
		"Prints a report. The default is top: the cgroups by their share of the samples.",
	.options = option_rows,
	.epilogue = "Examples:\n"
		    "  cganalyze report top --by pod\n"
		    "  cganalyze report why --from 03:00 --to 03:05\n"
		    "  cganalyze report symbols --cgroup shop/api-7d9c/server --from 10 --to 20\n"
		    "  cganalyze report callers json_encode\n"
		    "  cganalyze report counts --format csv > counts.csv\n",
};

struct request {
	struct report report;
	const char *database;
	bool wants_help, wants_list, wants_sql;
	uint64_t watch_ns;
};

static void request_release(struct request *request)
{
	filters_release(&request->report.filters);
	layout_release(&request->report.layout);
	free(request->report.sql);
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

static int parse_option(struct request *request, int option, struct error *err)
{
	struct filters *filters = &request->report.filters;

	switch (option) {
	case 'd':
		request->database = optarg;
		return 0;
	case 'h':
		request->wants_help = true;
		return 0;
	case OPT_LIST:
		request->wants_list = true;
		return 0;
	case OPT_SHOW_SQL:
		request->wants_sql = true;
		return 0;
	case OPT_WATCH:
		request->watch_ns = WATCH_NS;
		return optarg ? option_duration("--watch", optarg, NSEC_PER_SEC, LEAST_WATCH_NS,
						&request->watch_ns, err) :
				0;
	case OPT_SYMBOL:
		parameters_set_text(&filters->parameters, "symbol", optarg);
		return 0;
	case OPT_TREE:
		parameters_set_integer(&filters->parameters, "tree", 1);
		return 0;
	case OPT_BY:
		return parse_level(&filters->parameters, optarg, err);
	case OPT_PARAM:
		return parameters_parse(&filters->parameters, optarg, err);
	case OUTPUT_FORMAT_KEY:
		return output_parse_format(&request->report.output, optarg, err);
	default:
		return is_filter_option(option) ? filters_parse(filters, option, optarg, err) : -1;
	}
}

static int parse_arguments(struct request *request, int argc, char **argv, struct error *err)
{
	struct report *report = &request->report;

	for (int option; (option = option_next(&usage, argc, argv, err));)
		if (parse_option(request, option, err) < 0)
			return -1;
	if (optind < argc)
		report->name = argv[optind++];
	if (optind < argc && !filters_text(&report->filters, "symbol"))
		parameters_set_text(&report->filters.parameters, "symbol", argv[optind++]);
	if (optind < argc)
		return fail_usage(err, "unexpected argument '%s'; see 'cganalyze report --help'",
				  argv[optind]);
	if (request->watch_ns && request->wants_sql)
		return fail_usage(err, "--watch and --show-sql cannot be used together");
	return 0;
}

/* Opens the database anew each time, so that it sees what a follower or a load has added. */
static int watch(const struct request *request, const char *database, struct error *err)
{
	static char frame[1 << 16];
	const struct timespec pause = { request->watch_ns / NSEC_PER_SEC,
					request->watch_ns % NSEC_PER_SEC };

	/* The screen is cleared only when the rows are ready, so it does not flicker. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	for (;;) {
		time_t now = time(NULL);
		char clock[sizeof("00:00:00")];

		strftime(clock, sizeof(clock), "%T", localtime(&now));
		if (isatty(STDOUT_FILENO))
			printf(CLEAR_SCREEN "At %s; Ctrl-C stops\n", clock);
		if (report_print(&request->report, database, err) < 0)
			return -1;
		if (!request->database && !text_equal(database, DEFAULT_DATABASE) &&
		    isatty(STDOUT_FILENO))
			notice("reading %s", database);
		nanosleep(&pause, NULL);
	}
}

/* The query can be shown without a database, unless a time has to be placed in one. */
static bool needs_database(const struct request *request)
{
	const struct time_window *window = &request->report.filters.window;

	return !request->wants_sql || window->from.kind > TIME_SINCE_START ||
	       window->to.kind > TIME_SINCE_START;
}

static int run_report(int argc, char **argv, struct error *err)
{
	SCOPED(request_release) struct request request = { .report.filters = NO_FILTERS };
	struct report *report = &request.report;

	if (parse_arguments(&request, argc, argv, err) < 0)
		return -1;
	if (request.wants_help && !report->name) {
		usage_print(&usage);
		return 0;
	}
	if (request.wants_list) {
		catalog_list();
		return 0;
	}
	report->name = report->name ?: "top";
	report->sql = catalog_read(report->name, err);
	if (!report->sql || layout_parse(&report->layout, report->sql, err) < 0)
		return -1;
	if (request.wants_help) {
		catalog_describe(report->sql);
		return 0;
	}

	const char *database = request.database ?: database_to_read();

	if (!needs_database(&request) && access(database, F_OK) != 0)
		database = NULL;
	if (request.wants_sql)
		return report_print_sql(report, database, err);
	return request.watch_ns ? watch(&request, database, err) :
				  report_print(report, database, err);
}

COMMAND(report, "print a report: top, tree, symbols and more, or your own SQL file", run_report);
