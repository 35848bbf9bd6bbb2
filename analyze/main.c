#include <stdio.h>
#include <stdlib.h>

#include "analyze/commands/command.h"
#include "analyze/query/catalog.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/usage.h"

extern const struct command load_command, report_command, sql_command, resolve_command,
	diff_command, export_command, drop_command, follow_command, top_command;

static const struct command *const commands[] = {
	&load_command,	 &report_command, &sql_command,	   &resolve_command, &diff_command,
	&export_command, &drop_command,	  &follow_command, &top_command,
};

static void print_help(void)
{
	puts("usage: cganalyze COMMAND [-d DB] ...\n\n"
	     "Puts perf.data files into an SQLite database (default " DEFAULT_DATABASE
	     ") and answers\nwhich cgroup or container did what.\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s%s\n", commands[i]->name, commands[i]->summary);
	puts("\nExamples:\n"
	     "  cganalyze load perf.data\n"
	     "  cganalyze report top --by pod\n"
	     "  cganalyze report symbols --cgroup /system.slice/nginx.service\n"
	     "  cganalyze sql 'select cgroup_label, count(*) from samples group by cgroup_uid'\n"
	     "  cganalyze export --format html -o profile.html\n\n"
	     "'cganalyze COMMAND --help' describes a command; --version prints the version.");
}

static int run(int argc, char **argv, struct error *err)
{
	if (argc < 2)
		return fail_usage(err, "a command is needed; see 'cganalyze --help'");

	const char *word = argv[1];

	if (text_equal(word, "--help") || text_equal(word, "-h") || text_equal(word, "help")) {
		print_help();
		return 0;
	}
	if (text_equal(word, "--version") || text_equal(word, "-V")) {
		puts("cganalyze " VERSION);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_equal(word, commands[i]->name))
			return commands[i]->run(argc - 1, argv + 1, err);
	if (*word == '-')
		return fail_usage(
			err,
			"options such as '%s' follow the command, as in 'cganalyze report -d DB'; see 'cganalyze --help'",
			word);
	if (catalog_has(word))
		return fail_usage(err, "'%s' is a report; run 'cganalyze report %s'", word, word);
	return fail_usage(err, "unknown command '%s'; see 'cganalyze --help'", word);
}

int main(int argc, char **argv)
{
	struct error err;

	text_init();
	clock_init();
	if (run(argc, argv, &err) < 0)
		return error_report(&err);
	if (fflush(stdout) || ferror(stdout)) {
		fail_errno(&err, "cannot write the output");
		return error_report(&err);
	}
	return EXIT_SUCCESS;
}
