#include "analyze/command.h"

#include <signal.h>

#include "analyze/export/destination.h"
#include "analyze/export/format.h"
#include "analyze/report/caveats.h"
#include "base/diagnostics.h"
#include "base/text.h"
#include "base/usage.h"

#define STACKS AFFECTS_SAMPLES " " AFFECTS_CGROUPS " " AFFECTS_SYMBOLS " " AFFECTS_OFFCPU

static const struct format {
	const char *name;
	export_function *write;
	enum { FOR_ANYWHERE, NOT_FOR_TERMINALS } audience;
	const char *affected_by; /* the diagnostics to mention */
	const char *summary;
} formats[] = {
	{ "html", export_html, NOT_FOR_TERMINALS, STACKS " " AFFECTS_WAITS,
	  "one page with cgroups, timeline, flame graph and waits" },
	{ "folded", export_folded, FOR_ANYWHERE, STACKS,
	  "a line a stack, with the cgroup at its root, for flame graph tools" },
	{ "pprof", export_pprof, NOT_FOR_TERMINALS, STACKS,
	  "for go tool pprof, with cgroup, pod and container labels" },
	{ "clickhouse", export_clickhouse, NOT_FOR_TERMINALS, STACKS " " AFFECTS_COUNTS,
	  "samples and counts, for clickhouse-client to insert" },
};

struct options {
	const char *database, *output;
	const struct format *format;
	bool root_paths, count_samples, help;
	struct filters filters;
};

static void options_release(struct options *options)
{
	filters_release(&options->filters);
}

static void print_help(void)
{
	puts("usage: cganalyze export --format FORMAT [-d DB] [-o FILE] [FILTERS]\n\nFormats:");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		printf("  %-12s%s\n", formats[i].name, formats[i].summary);
	puts("\nOptions:\n"
	     "  -d, --database DB      default " DEFAULT_DATABASE "\n"
	     "  -o, --output FILE      default standard output; replaced only by a whole export\n"
	     "  --paths                folded: start with the cgroup's path, not its short name\n"
	     "  --samples              folded: count samples instead of adding up their periods\n"
	     "\n" FILTERS_HELP "\n"
	     "Examples:\n"
	     "  cganalyze export --format html -o profile.html\n"
	     "  cganalyze export --format folded --cgroup /system.slice | flamegraph.pl > cpu.svg\n"
	     "  cganalyze export --format clickhouse |\n"
	     "    clickhouse-client --query 'INSERT INTO cgrec.profile FORMAT Native'\n"
	     "  cganalyze export --format pprof -o cpu.pb.gz && go tool pprof -tags cpu.pb.gz");
}

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	return NULL;
}

static int fail_format(struct error *err, const char *given)
{
	if (given)
		fail_usage(err, "'%s' is no format; choose one of:", given);
	else
		fail_usage(err, "export needs --format, with one of:");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		fail_usage(err, "%s%s %s", err->message, i ? "," : "", formats[i].name);
	return -1;
}

static int parse_option(struct options *options, int option, char **argv, struct error *err)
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
	case 'F':
		options->format = find_format(optarg);
		return options->format ? 0 : fail_format(err, optarg);
	case 'P':
		options->root_paths = true;
		return 0;
	case 'S':
		options->count_samples = true;
		return 0;
	case 'h':
		options->help = true;
		return 0;
	default:
		return fail_getopt(err, option, argv, "cganalyze export");
	}
}

static int parse_options(struct options *options, int argc, char **argv, struct error *err)
{
	static const struct option long_options[] = {
		{ "database", required_argument, NULL, 'd' },
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, 'F' },
		{ "paths", no_argument, NULL, 'P' },
		{ "samples", no_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		FILTER_OPTIONS,
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, ":d:o:h", long_options, NULL)) != -1;)
		if (parse_option(options, option, argv, err) < 0)
			return -1;
	if (options->help)
		return 0;
	if (optind < argc)
		return fail_usage(err, "unexpected '%s': -d names the database, and -o the output",
				  argv[optind]);
	if (!options->format)
		return fail_format(err, NULL);
	if ((options->root_paths || options->count_samples) &&
	    options->format->write != export_folded)
		return fail_usage(err, "--paths and --samples go with --format folded");
	return 0;
}

static int write_export(const struct options *options, sqlite3 *db, struct error *err)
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
	};

	return format->write(&request, err) < 0 ? -1 : destination_commit(destination, err);
}

static int run_export(int argc, char **argv, struct error *err)
{
	SCOPED(options_release)
	struct options options = { .database = DEFAULT_DATABASE, .filters = NO_FILTERS };

	if (parse_options(&options, argc, argv, err) < 0)
		return -1;
	if (options.help) {
		print_help();
		return 0;
	}

	AUTO(sqlite3_close_v2) sqlite3 *db = database_open(options.database, DATABASE_READ, err);

	/* A file size limit then fails the write, and the draft is removed. */
	signal(SIGXFSZ, SIG_IGN);
	/* One transaction, so that a load or drop beside us cannot come between two tables. */
	if (!db || database_run(db, "BEGIN", err) < 0 ||
	    filters_check(&options.filters, db, err) < 0 || write_export(&options, db, err) < 0)
		return -1;
	return caveats_print(&options.filters, db, options.format->affected_by, err);
}

COMMAND(export, "write a flame graph page, or stacks for other tools", run_export);
