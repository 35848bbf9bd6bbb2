/* A subcommand of cganalyze. Each is defined with COMMAND(), in the file that implements it. */
#pragma once

#include "base/usage.h"

#define DEFAULT_DATABASE "perf.db"
#define DATABASE_OPTION OPTION('d', "database", "DB", "Default: " DEFAULT_DATABASE ".")

struct command {
	const char *name;
	const char *summary; /* one line of `cganalyze --help` */
	/* argv[0] is the command's name. Handles --help itself. Returns 0 or -1. */
	int (*run)(int argc, char **argv, struct error *err);
};

#define COMMAND(name_, summary_, run_) \
	const struct command name_##_command = { #name_, summary_, run_ }
