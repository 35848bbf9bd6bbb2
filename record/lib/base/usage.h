/*
 * The command lines of both programs.
 *
 * An option is described once, in a row of a table. The parser and --help read the table; the man
 * pages (.mk/man.sh) and bash completion read --help.
 *
 *	for (int key; (key = option_next(&usage, argc, argv, err));)
 *		if (key < 0 || apply(key, optarg, err) < 0)
 *			return -1;
 */
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "base/error.h"

#define VERSION "2.0.0"

/* Keys below this are the option's letter. */
enum { OPTION_FIRST_KEY = 256 };

/* A table ends with a row of zeros. Every table has -h and --help without saying so. */
struct option_row {
	int key;
	const char *name; /* without its dashes; NULL if there is only a letter */
	/*
	 * NULL for a flag, and "[=N]" if the value may be left out. Completion offers the words of
	 * "auto|never", and knows FILE, DB, DIR, CGROUP, EVENT, PID and RECORDING.
	 */
	const char *value;
	const char *help; /* whole sentences; it is wrapped when printed */
	const struct option_row *table; /* rows that several commands share */
};

/* clang-format off */
#define OPTION(key, name, value, help) { key, name, value, help, NULL }
#define OPTION_HEADING(text) { .help = (text) }
#define OPTION_TABLE(rows) { .table = (rows) }
/* clang-format on */

struct usage {
	const char *command; /* as it is typed: "cganalyze load" */
	const char *synopsis; /* what follows the command */
	const char *description; /* it is wrapped when printed */
	const struct option_row *options;
	const char *epilogue; /* printed as it is; it ends with the examples */
	bool stops_at_operand; /* the rest is another program's command line */
};

/* The key of the next option, with its value in optarg. 0 at the end, and 'h' for --help. */
int option_next(const struct usage *usage, int argc, char **argv, struct error *err);
void usage_print(const struct usage *usage);
/* One entry of a list in --help, laid out like an option. */
void usage_print_entry(const char *head, const char *text);

/* Values. Each fails with a usage error that names `flag` and shows what it takes. */
int option_count(const char *flag, const char *text, uint64_t most, uint64_t *count,
		 struct error *err);
/* `bare_ns` is the unit of a number that has none. */
int option_duration(const char *flag, const char *text, uint64_t bare_ns, uint64_t least_ns,
		    uint64_t *duration_ns, struct error *err);
int option_size(const char *flag, const char *text, uint64_t bare_bytes, uint64_t *bytes,
		struct error *err);
/* The index of `text` among "auto|never|always", in any case, or -1. */
int option_choice(const char *flag, const char *text, const char *choices, struct error *err);
