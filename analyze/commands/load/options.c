#include "analyze/commands/load/options.h"

#include <signal.h>
#include <sys/stat.h>

#define LIVE_MODES "auto|never|always" /* in the order of enum live_mode */

const struct option_row ingest_option_rows[] = {
	OPTION(OPT_LIVE, "live", LIVE_MODES,
	       "Whether to ask the running kernel for the paths of cgroup ids. auto, the default, "
	       "does so only for a recording that comes from this boot."),
	OPTION(OPT_SYMFS, "symfs", "DIR", "Also look for executables and debug files under DIR."),
	OPTION(OPT_KALLSYMS, "kallsyms", "FILE", "Take the kernel's symbols from FILE."),
	OPTION(OPT_INLINE, "inline", NULL, "Add inlined functions, and source files and lines."),
	{ 0 },
};

int ingest_options_apply(struct ingest_options *options, int key, struct error *err)
{
	int mode;

	switch (key) {
	case OPT_LIVE:
		mode = option_choice("--live", optarg, LIVE_MODES, err);
		options->live = mode;
		return mode < 0 ? -1 : 0;
	case OPT_SYMFS:
		options->symbols.symfs = optarg;
		return 0;
	case OPT_KALLSYMS:
		options->symbols.kallsyms = optarg;
		return 0;
	case OPT_INLINE:
		options->with_inlines = true;
		return 0;
	default:
		return -1;
	}
}

static void await_end_of_stream(int signal)
{
	static const char text[] =
		"\ncganalyze: loading to the end of the stream; Ctrl-C again to give up\n";

	(void)signal;
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
}

void outlast_recorder_in_pipeline(void)
{
	struct sigaction once = { .sa_handler = await_end_of_stream,
				  .sa_flags = SA_RESETHAND | SA_RESTART };
	struct stat input;

	if (!fstat(STDIN_FILENO, &input) && S_ISFIFO(input.st_mode))
		sigaction(SIGINT, &once, NULL);
}
