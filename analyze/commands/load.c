#include <signal.h>

#include "analyze/commands/command.h"
#include "analyze/commands/load/inputs.h"
#include "analyze/commands/load/options.h"
#include "analyze/ingest/load.h"
#include "analyze/store/change.h"
#include "base/text.h"

enum { OPT_APPEND = OPT_AFTER_INGEST, OPT_FORCE, OPT_STRICT, OPT_FROM, OPT_TO };

static const struct option_row rows[] = {
	DATABASE_OPTION,
	OPTION(OPT_APPEND, "append", NULL,
	       "Add to DB. A recording that it already has changes nothing."),
	OPTION(OPT_FORCE, "force", NULL, "Replace DB even if it holds several recordings."),
	OPTION(OPT_STRICT, "strict", NULL,
	       "Fail on a damaged recording, instead of loading its undamaged part with a warning."),
	OPTION(OPT_FROM, "from", "T",
	       "Of a folder, load only the files that end after T. Give " TIME_OPTION_HELP "."),
	OPTION(OPT_TO, "to", "T", "Of a folder, load only the files that begin before T."),
	OPTION_TABLE(ingest_option_rows),
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze load",
	.synopsis = "[-d DB] [OPTIONS] [FILE... | DIR | -]",
	.description =
		"Puts recordings of cgrec or perf record (default: perf.data) into a new database. "
		"The previous one is kept as DB.old. A folder stands for all the recordings in it.",
	.options = rows,
	.epilogue = "Examples:\n"
		    "  cganalyze load perf.data\n"
		    "  cganalyze load -d fleet.db --append web-*.data\n"
		    "  cganalyze load /var/lib/cgrec --from 03:00 --to 03:05\n"
		    "  cgrec -a -o - --duration 10 | cganalyze load -\n",
};

struct arguments {
	const char *database;
	bool appends, forces, wants_help;
	struct time_window window;
	struct load_options load;
};

static int apply_option(struct arguments *arguments, int key, struct error *err)
{
	switch (key) {
	case 'd':
		arguments->database = optarg;
		return *optarg ? 0 : fail_usage(err, "-d needs a file's name");
	case OPT_APPEND:
		arguments->appends = true;
		return 0;
	case OPT_FORCE:
		arguments->forces = true;
		return 0;
	case OPT_STRICT:
		arguments->load.is_strict = true;
		return 0;
	case OPT_FROM:
		return time_option_parse(optarg, &arguments->window.from, err);
	case OPT_TO:
		return time_option_parse(optarg, &arguments->window.to, err);
	case 'h':
		arguments->wants_help = true;
		return 0;
	default:
		return ingest_options_apply(&arguments->load.ingest, key, err);
	}
}

static int load_input(struct loader *loader, const struct input_file *input, size_t *nr_loaded,
		      struct error *err)
{
	const struct folder_file *file = &input->file;
	/* cgrec may have finished it since the folder was listed. */
	bool was_renamed = file->is_hidden && access(file->path, F_OK);
	const char *path = was_renamed ? file->final_path : file->path;

	if (loader_load(loader, path, err) == 0) {
		++*nr_loaded;
		return 0;
	}
	if (!input->is_from_folder || !loader->is_file_at_fault || loader->options->is_strict)
		return -1;

	struct error cause = *err;

	return loader_skip(loader, &cause, err);
}

static int load_inputs(const struct arguments *arguments, const input_list *inputs,
		       struct error *err)
{
	enum change_kind kind = arguments->appends ? CHANGE_APPEND :
				arguments->forces  ? CHANGE_REPLACE_ANY :
						     CHANGE_REPLACE;
	AUTO(change_free) struct change *change = change_begin(arguments->database, kind, err);
	AUTO(loader_free)
	struct loader *loader = change ? loader_new(change->db, &arguments->load, err) : NULL;
	size_t nr_loaded = 0;

	if (!loader)
		return -1;
	vector_for_each(input, inputs) {
		if (load_input(loader, input, &nr_loaded, err) == 0)
			continue;
		if (nr_loaded && !arguments->appends)
			notice("%s is left as it was", arguments->database);
		else if (nr_loaded && change_publish(change, err) == 0)
			notice("%s keeps the recordings above", arguments->database);
		return -1;
	}
	if (!nr_loaded)
		return fail(err, "none of the files could be loaded, so %s is left as it was",
			    arguments->database);
	return change_publish(change, err);
}

static int run_load(int argc, char **argv, struct error *err)
{
	struct arguments arguments = { .database = DEFAULT_DATABASE };
	SCOPED(inputs_release) input_list inputs = { 0 };

	for (int key; (key = option_next(&usage, argc, argv, err));)
		if (apply_option(&arguments, key, err))
			return -1;
	if (arguments.appends && arguments.forces)
		return fail_usage(
			err, "--append adds to the database and --force replaces it; choose one");
	if (arguments.wants_help) {
		usage_print(&usage);
		return 0;
	}
	/* So that a limit on file sizes gives an error, and the draft is removed. */
	signal(SIGXFSZ, SIG_IGN);
	if (optind == argc && inputs_add(&inputs, "perf.data", err))
		return -1;
	for (int i = optind; i < argc; i++) {
		if (text_equal(argv[i], "-"))
			outlast_recorder_in_pipeline();
		if (inputs_add(&inputs, argv[i], err))
			return -1;
	}
	if (time_window_is_set(&arguments.window) && inputs_select(&inputs, &arguments.window, err))
		return -1;
	return load_inputs(&arguments, &inputs, err);
}

COMMAND(load, "put recordings into a database", run_load);
