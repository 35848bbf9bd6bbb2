#include <getopt.h>
#include <signal.h>
#include <sys/stat.h>

#include "analyze/command.h"
#include "analyze/load.h"
#include "analyze/store/change.h"
#include "base/text.h"
#include "base/usage.h"

static const char help[] =
	"usage: cganalyze load [-d DB] [OPTIONS] [FILE... | -]\n"
	"\n"
	"Puts recordings of cgrec or perf record (default perf.data) into a new database. The\n"
	"previous one is kept as DB.old.\n"
	"\n"
	"  -d, --database DB    default " DEFAULT_DATABASE "\n"
	"      --append         add to DB; a recording that it has already changes nothing\n"
	"      --force          replace DB even if it holds several recordings\n"
	"      --strict         fail on a damaged recording, instead of loading what is sound\n"
	"      --live WHEN      ask live cgroups for their paths: auto (if the recording is shown\n"
	"                       to be of this boot), never or always\n"
	"      --symfs DIR      also look for binaries and debug files under DIR\n"
	"      --kallsyms FILE  the recorded kernel's symbols\n"
	"      --inline         add inlined functions, and source files and lines\n"
	"  -h, --help\n"
	"\n"
	"Examples:\n"
	"  cganalyze load perf.data\n"
	"  cganalyze load -d fleet.db --append web-*.data\n"
	"  cgrec -a -o - --duration 10 | cganalyze load -\n";

enum { OPT_APPEND = 256, OPT_FORCE, OPT_STRICT, OPT_LIVE, OPT_SYMFS, OPT_KALLSYMS, OPT_INLINE };

static const struct option long_options[] = {
	{ "database", required_argument, NULL, 'd' },
	{ "append", no_argument, NULL, OPT_APPEND },
	{ "force", no_argument, NULL, OPT_FORCE },
	{ "strict", no_argument, NULL, OPT_STRICT },
	{ "live", required_argument, NULL, OPT_LIVE },
	{ "symfs", required_argument, NULL, OPT_SYMFS },
	{ "kallsyms", required_argument, NULL, OPT_KALLSYMS },
	{ "inline", no_argument, NULL, OPT_INLINE },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct arguments {
	const char *database;
	bool appends, forces, wants_help;
	struct load_options load;
};

static int parse_live(const char *word, enum live_mode *mode, struct error *err)
{
	static const char *const words[] = {
		[LIVE_AUTO] = "auto",
		[LIVE_NEVER] = "never",
		[LIVE_ALWAYS] = "always",
	};

	for (*mode = 0; *mode < ARRAY_SIZE(words); ++*mode)
		if (strcasecmp(word, words[*mode]) == 0)
			return 0;
	return fail_usage(err, "--live takes auto, never or always, not '%s'", word);
}

static int parse_arguments(int argc, char **argv, struct arguments *arguments, struct error *err)
{
	struct ingest_options *ingest = &arguments->load.ingest;

	for (int option; (option = getopt_long(argc, argv, ":d:h", long_options, NULL)) != -1;) {
		switch (option) {
		case 'd':
			arguments->database = optarg;
			break;
		case OPT_APPEND:
			arguments->appends = true;
			break;
		case OPT_FORCE:
			arguments->forces = true;
			break;
		case OPT_STRICT:
			arguments->load.is_strict = true;
			break;
		case OPT_LIVE:
			if (parse_live(optarg, &ingest->live, err))
				return -1;
			break;
		case OPT_SYMFS:
			ingest->symfs = optarg;
			break;
		case OPT_KALLSYMS:
			ingest->kallsyms = optarg;
			break;
		case OPT_INLINE:
			ingest->with_inlines = true;
			break;
		case 'h':
			arguments->wants_help = true;
			break;
		default:
			return fail_getopt(err, option, argv, "cganalyze load");
		}
	}
	if (arguments->appends && arguments->forces)
		return fail_usage(
			err, "--append adds to the database and --force replaces it; choose one");
	if (!*arguments->database)
		return fail_usage(err, "-d needs a file's name");
	return 0;
}

static void await_end_of_stream(int signal)
{
	static const char text[] =
		"\ncganalyze: loading to the end of the stream; Ctrl-C again to give up\n";

	(void)signal;
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
}

/* Ctrl-C reaches a whole pipeline, but the first is meant for the recorder at its head. */
static void outlast_recorder(char **paths)
{
	struct sigaction once = { .sa_handler = await_end_of_stream,
				  .sa_flags = SA_RESETHAND | SA_RESTART };
	struct stat input;

	for (; *paths; paths++)
		if (text_equal(*paths, "-") && !fstat(STDIN_FILENO, &input) &&
		    S_ISFIFO(input.st_mode))
			sigaction(SIGINT, &once, NULL);
}

static int run_load(int argc, char **argv, struct error *err)
{
	struct arguments arguments = { .database = DEFAULT_DATABASE };

	if (parse_arguments(argc, argv, &arguments, err))
		return -1;
	if (arguments.wants_help) {
		fputs(help, stdout);
		return 0;
	}
	/* So that a limit on file sizes gives an error, and the draft is removed. */
	signal(SIGXFSZ, SIG_IGN);
	outlast_recorder(argv + optind);

	enum change_kind kind = arguments.appends ? CHANGE_APPEND :
				arguments.forces  ? CHANGE_REPLACE_ANY :
						    CHANGE_REPLACE;
	AUTO(change_free) struct change *change = change_begin(arguments.database, kind, err);

	if (!change)
		return -1;
	if (optind == argc && load_recording(change->db, "perf.data", &arguments.load, err))
		return -1;
	for (int i = optind; i < argc; i++) {
		if (load_recording(change->db, argv[i], &arguments.load, err) == 0)
			continue;
		if (i > optind && !arguments.appends)
			notice("%s is left as it was", arguments.database);
		else if (i > optind && change_publish(change, err) == 0)
			notice("%s keeps the recordings above", arguments.database);
		return -1;
	}
	return change_publish(change, err);
}

COMMAND(load, "put recordings into a database", run_load);
