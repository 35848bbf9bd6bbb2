/* Running SQL that a user wrote: any number of statements, each with its rows printed. */
#pragma once

#include "analyze/query/parameters.h"
#include "analyze/render/output.h"

struct script {
	sqlite3 *db;
	const struct parameters *parameters;
	struct output output;
	bool needs_parameters; /* one that is not set is an error, rather than NULL */
	bool has_selections; /* filters_apply() was called, so the statements may read them */
	bool is_atomic; /* a failure undoes the statements before it */
	const char *file; /* if set, errors name it and the line */
};

/* Returns how many rows were printed, or -1. On a read-only database it changes no file. */
int64_t script_run(const struct script *script, const char *sql, struct error *err);
