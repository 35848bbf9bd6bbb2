#include <sys/stat.h>

#include "analyze/commands/command.h"
#include "analyze/commands/follow/series.h"
#include "analyze/commands/load/options.h"
#include "analyze/ingest/folder.h"
#include "analyze/store/change.h"
#include "base/clock.h"
#include "base/text.h"

enum { OPT_KEEP_AGE = OPT_AFTER_INGEST, OPT_KEEP_SIZE, OPT_METRICS };

enum { STREAM_POLL_MS = 1000 };

static const struct option_row rows[] = {
	DATABASE_OPTION,
	OPTION(OPT_KEEP_AGE, "keep-age", "DURATION",
	       "Delete data that is older than this, such as 12h or 7d. A bare number is seconds."),
	OPTION(OPT_KEEP_SIZE, "keep-size", "SIZE",
	       "Delete the oldest data to keep DB within this size, such as 512M or 10G. "
	       "A bare number is MiB."),
	OPTION(OPT_METRICS, "metrics", "FILE",
	       "Keep Prometheus metrics in FILE, for node_exporter's textfile collector."),
	OPTION_TABLE(ingest_option_rows),
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze follow",
	.synopsis = "[-d DB] [OPTIONS] DIR | -",
	.description =
		"Adds the files of cgrec --rotate in DIR to the database while they are written, "
		"until it is stopped. With -, does the same for a recording on standard input. "
		"Reports see each interval as soon as it has ended.",
	.options = rows,
	.epilogue = "Examples:\n"
		    "  cganalyze follow /var/lib/cgrec --keep-age 1d --keep-size 8G\n"
		    "  cgrec -a --why -o - | cganalyze follow - --metrics cgrec.prom\n",
};

struct arguments {
	const char *database, *metrics;
	uint64_t keep_age_ns, keep_bytes;
	bool wants_help;
	struct load_options load;
};

static volatile sig_atomic_t must_stop;

static int apply_option(struct arguments *arguments, int key, struct error *err)
{
	switch (key) {
	case 'd':
		arguments->database = optarg;
		return *optarg ? 0 : fail_usage(err, "-d needs a file's name");
	case OPT_KEEP_AGE:
		return option_duration("--keep-age", optarg, NSEC_PER_SEC, NSEC_PER_SEC,
				       &arguments->keep_age_ns, err);
	case OPT_KEEP_SIZE:
		if (option_size("--keep-size", optarg, 1 << 20, &arguments->keep_bytes, err))
			return -1;
		if (arguments->keep_bytes < LEAST_KEEP_SIZE)
			return fail_usage(err, "--keep-size must be at least %dM, and '%s' is less",
					  LEAST_KEEP_SIZE >> 20, optarg);
		return 0;
	case OPT_METRICS:
		arguments->metrics = optarg;
		return *optarg ? 0 : fail_usage(err, "--metrics needs a file's name");
	case 'h':
		arguments->wants_help = true;
		return 0;
	default:
		return ingest_options_apply(&arguments->load.ingest, key, err);
	}
}

static int check_input(const char *input, struct error *err)
{
	struct stat status;

	if (text_equal(input, "-"))
		return isatty(STDIN_FILENO) ?
			       fail_usage(
				       err,
				       "standard input is a terminal; pipe a recording in, as with: cgrec -a -o -") :
			       0;
	if (stat(input, &status))
		return fail(err, "%s: %m; name the folder that cgrec --rotate writes to", input);
	if (!S_ISDIR(status.st_mode))
		return fail_usage(
			err,
			"%s is not a folder; name the folder that cgrec --rotate writes to, or use 'cganalyze load' for one file",
			input);
	return 0;
}

static void request_stop(int signal)
{
	(void)signal;
	must_stop = true;
}

/* A second signal ends the program at once, which is safe too. */
static void handle_signals(bool is_stream)
{
	struct sigaction once = { .sa_handler = request_stop, .sa_flags = SA_RESETHAND };

	sigaction(SIGTERM, &once, NULL);
	sigaction(SIGINT, &once, NULL);
	if (is_stream)
		outlast_recorder_in_pipeline();
	signal(SIGXFSZ, SIG_IGN);
}

static int follow_stream(struct follower *follower, struct error *err)
{
	struct stat status;
	bool is_file = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
	struct followed_input input = { .source = { "-", .is_live = !is_file }, .final_path = "-" };

	while (!follower_wait(follower, STDIN_FILENO, STREAM_POLL_MS))
		if (must_stop)
			return 0;
	if (follower_load(follower, &input, err) == 0)
		return retention_apply(&follower->retention, false, err);
	follower_close_recordings(follower, &(struct error){ 0 });
	return fail_within(err, "standard input");
}

static void follower_release(struct follower *follower)
{
	metrics_free(follower->metrics);
	loader_free(follower->loader);
	map_clear(&follower->warnings);
}

static void announce(const char *folder, const char *database)
{
	SCOPED(folder_listing_release) folder_listing files = { 0 };

	if (folder_list(folder, ROTATED_FILES, &files, &(struct error){ 0 }) == 0)
		notice("following %s into %s%s", folder, database,
		       files.len ? "" : "; it has no files of cgrec --rotate yet");
}

static int follow(const struct arguments *arguments, const char *input, struct error *err)
{
	AUTO(change_free)
	struct change *change = change_begin(arguments->database, CHANGE_FOLLOW, err);
	SCOPED(follower_release)
	struct follower follower = { .must_stop = &must_stop, .warnings = MAP_OF(char) };
	bool is_stream = text_equal(input, "-");

	follower.loader = change ? loader_new(change->db, &arguments->load, err) : NULL;
	if (!follower.loader)
		return -1;
	follower.retention =
		(struct retention){ arguments->keep_age_ns, arguments->keep_bytes, change->db,
				    .dictionary = &follower.loader->carried.dictionary };
	handle_signals(is_stream);
	if (retention_start(&follower.retention, err) ||
	    follower_close_recordings(&follower, err) ||
	    retention_apply(&follower.retention, false, err))
		return fail_within(err, "%s", arguments->database);
	if (arguments->metrics) {
		follower.metrics = metrics_new(change->db, arguments->metrics, err);
		if (!follower.metrics)
			return -1;
	}
	if (!is_stream)
		announce(input, arguments->database);
	if (is_stream ? follow_stream(&follower, err) : follow_series(&follower, input, err))
		return -1;
	metrics_publish(follower.metrics, false);
	return 0;
}

static int run_follow(int argc, char **argv, struct error *err)
{
	struct arguments arguments = { .database = DEFAULT_DATABASE };

	for (int key; (key = option_next(&usage, argc, argv, err));)
		if (apply_option(&arguments, key, err))
			return -1;
	if (arguments.wants_help) {
		usage_print(&usage);
		return 0;
	}
	if (argc - optind != 1)
		return fail_usage(
			err,
			"follow needs one folder, or - for standard input; see 'cganalyze follow --help'");
	return check_input(argv[optind], err) ?: follow(&arguments, argv[optind], err);
}

COMMAND(follow, "keep a database up to date while cgrec records", run_follow);
