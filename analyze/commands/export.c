#include "analyze/commands/command.h"

#include <signal.h>

#include "analyze/commands/default_database.h"
#include "analyze/export/destination.h"
#include "analyze/export/format.h"
#include "analyze/query/caveats.h"
#include "base/diagnostics.h"
#include "base/text.h"
#include "base/usage.h"

#define STACKS \
	AFFECTS_SAMPLES " " AFFECTS_CGROUPS " " AFFECTS_SYMBOLS " " AFFECTS_OFFCPU " " CAVEAT_STACKS
#define FORMAT_NAMES "html|folded|pprof|script|clickhouse" /* in the order of formats[] */

static const struct format {
	const char *name;
	export_function *write;
	enum { FOR_ANYWHERE, NOT_FOR_TERMINALS } audience;
	const char *affected_by; /* the diagnostics to mention */
} formats[] = {
	{ "html", export_html, NOT_FOR_TERMINALS, STACKS " " AFFECTS_WAITS },
	{ "folded", export_folded, FOR_ANYWHERE, STACKS },
	{ "pprof", export_pprof, NOT_FOR_TERMINALS, STACKS },
	{ "script", export_script, FOR_ANYWHERE, STACKS },
	{ "clickhouse", export_clickhouse, NOT_FOR_TERMINALS, STACKS " " AFFECTS_COUNTS },
};

struct options {
	const char *database, *output;
	const struct format *format;
	bool root_paths, count_samples, help;
	const char *before, *after;
	struct filters filters;
};

static void options_release(struct options *options)
{
	filters_release(&options->filters);
}

enum { OPT_FORMAT = OPTION_FIRST_KEY, OPT_PATHS, OPT_SAMPLES, OPT_BEFORE, OPT_AFTER };

static const struct option_row rows[] = {
	DATABASE_TO_READ_OPTION,
	OPTION(OPT_FORMAT, "format", FORMAT_NAMES,
	       "html is one page with cgroups, a timeline, a flame graph and waits. folded is one "
	       "line per stack, for flame graph tools. pprof is for go tool pprof. script is the "
	       "text of perf script, for speedscope and the like. clickhouse is for "
	       "clickhouse-client to insert."),
	OPTION('o', "output", "FILE",
	       "Default: standard output. The file is replaced only by a whole export."),
	OPTION(OPT_PATHS, "paths", NULL,
	       "Start folded stacks with the cgroup's path, not its short name."),
	OPTION(OPT_SAMPLES, "samples", NULL,
	       "In folded stacks, count samples instead of adding up their periods."),
	OPTION(OPT_BEFORE, "before", "FROM..TO",
	       "Make the page compare two windows; this is the first. Its ends are times as for "
	       "--from."),
	OPTION(OPT_AFTER, "after", "FROM..TO", "The second window."),
	OPTION_TABLE(filter_options),
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze export",
	.synopsis = "--format FORMAT [-d DB] [-o FILE] [OPTIONS] [FILTERS]",
	.description = "Writes the samples as a web page, or for another tool.",
	.options = rows,
	.epilogue =
		"Examples:\n"
		"  cganalyze export --format html -o profile.html\n"
		"  cganalyze export --format html --before 02:50..02:55 --after 03:00..03:05 -o diff.html\n"
		"  cganalyze export --format folded --cgroup nginx | flamegraph.pl > cpu.svg\n"
		"  cganalyze export --format clickhouse |\n"
		"    clickhouse-client --query 'INSERT INTO cgrec.profile FORMAT Native'\n"
		"  cganalyze export --format pprof -o cpu.pb.gz && go tool pprof -tags cpu.pb.gz\n",
};

static int parse_format(struct options *options, const char *name, struct error *err)
{
	int index = option_choice("--format", name, FORMAT_NAMES, err);

	if (index < 0)
		return -1;
	options->format = &formats[index];
	return 0;
}

static int parse_option(struct options *options, int option, struct error *err)
{
	if (is_filter_option(option))
		return filters_parse(&options->filters, option, optarg, err);

	switch (option) {
	case 'd':
		options->database = optarg;
		return 0;
	case 'o':
		options->output = optarg;
		return *optarg ? 0 : fail_usage(err, "-o needs a file's name, or -");
	case OPT_FORMAT:
		return parse_format(options, optarg, err);
	case OPT_PATHS:
		options->root_paths = true;
		return 0;
	case OPT_SAMPLES:
		options->count_samples = true;
		return 0;
	case OPT_BEFORE:
		options->before = optarg;
		return 0;
	case OPT_AFTER:
		options->after = optarg;
		return 0;
	case 'h':
		options->help = true;
		return 0;
	default:
		return -1;
	}
}

static int parse_options(struct options *options, int argc, char **argv, struct error *err)
{
	for (int option; (option = option_next(&usage, argc, argv, err));)
		if (parse_option(options, option, err) < 0)
			return -1;
	if (options->help)
		return 0;
	if (optind < argc)
		return fail_usage(err, "unexpected '%s': -d names the database, and -o the output",
				  argv[optind]);
	if (!options->format)
		return fail_usage(err, "export needs --format, with one of " FORMAT_NAMES);
	if ((options->root_paths || options->count_samples) &&
	    options->format->write != export_folded)
		return fail_usage(err, "--paths and --samples go with --format folded");
	if (!options->before && !options->after)
		return 0;
	if (!options->before || !options->after || options->format->write != export_html)
		return fail_usage(
			err, "a comparison needs --format html, and both --before and --after");
	if (time_window_is_set(&options->filters.window))
		return fail_usage(err, "give either --from and --to, or --before and --after");
	return 0;
}

static int write_export(struct options *options, sqlite3 *db, struct error *err)
{
	const struct format *format = options->format;
	AUTO(destination_free)
	struct destination *destination = destination_open(options->output, options->database, err);

	if (!destination)
		return -1;
	if (format->audience == NOT_FOR_TERMINALS && isatty(fileno(destination->stream)))
		return fail_usage(err, "%s is not for a terminal; name a file with -o",
				  format->name);

	struct export_request request = {
		.db = db,
		.filters = &options->filters,
		.out = destination->stream,
		.root_paths = options->root_paths,
		.count_samples = options->count_samples,
		.compares = options->before,
	};

	if (request.compares && (time_window_parse(options->before, &request.before, err) < 0 ||
				 time_window_parse(options->after, &request.after, err) < 0))
		return -1;
	return format->write(&request, err) < 0 ? -1 : destination_commit(destination, err);
}

/* Names only the filters that were given. */
static int explain_emptiness(const struct filters *filters, sqlite3 *db, struct error *err)
{
	AUTO_FREE char *why = NULL;

	if (filters_ask(
		    filters, db,
		    "SELECT coalesce('no samples are left by ' || group_concat(column1, ' and '),"
		    "  'the database has no samples') "
		    "FROM (VALUES ('--recording', :recording), ('--event', :event), ('--cgroup', :cgroup),"
		    "  ('--cgroup-glob', :cgroup_glob), ('--frames', :frames), ('--from', :from_ns),"
		    "  ('--to', :to_ns)) "
		    "WHERE column2 NOT NULL HAVING NOT EXISTS (SELECT 1 FROM selected_samples)",
		    &why, err) < 0)
		return -1;
	if (why)
		notice("%s", why);
	return 0;
}

static int run_export(int argc, char **argv, struct error *err)
{
	SCOPED(options_release)
	struct options options = { .filters = NO_FILTERS };

	if (parse_options(&options, argc, argv, err) < 0)
		return -1;
	if (options.help) {
		usage_print(&usage);
		return 0;
	}

	options.database = options.database ?: database_to_read();

	AUTO(sqlite3_close_v2) sqlite3 *db = database_open(options.database, DATABASE_READ, err);

	/* A file size limit then fails the write, and the draft is removed. */
	signal(SIGXFSZ, SIG_IGN);
	/* One transaction, so that a load or drop beside us cannot come between two tables. */
	if (!db || database_run(db, "BEGIN", err) < 0 ||
	    filters_check(&options.filters, db, err) < 0 || write_export(&options, db, err) < 0 ||
	    explain_emptiness(&options.filters, db, err) < 0)
		return -1;
	return caveats_print(&options.filters, db, options.format->affected_by, err);
}

COMMAND(export, "write a flame graph page, or stacks for other tools", run_export);
