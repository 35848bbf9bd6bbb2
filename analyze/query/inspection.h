/* What SQLite says about a report's statements when it prepares them. No rows are fetched. */
#pragma once

#include "analyze/query/selections.h"

struct inspection {
	bool is_whole; /* false if a statement failed; running the report will say why */
	struct map parameters; /* a set: its :parameters, and the columns of `filters` it reads */
	struct map
		presets; /* a set: the columns of `filters` that it sets, as a saved report does */
	struct map tables; /* a set: the tables and views that it reads, at any depth */
	byte_vector text; /* it and its selections, with the values of its parameters written in */
};

#define NO_INSPECTION         \
	((struct inspection){ \
		.parameters = MAP_OF(char), .presets = MAP_OF(char), .tables = MAP_OF(char) })

void inspection_release(struct inspection *inspection);

/* Call it right after selections_reset(), so that it sees each selection being created. */
int inspection_make(struct inspection *inspection, sqlite3 *db, const char *sql,
		    const struct parameters *parameters, struct error *err);

bool inspection_takes(const struct inspection *inspection, const char *parameter);
bool inspection_sets(const struct inspection *inspection, const char *filter);
bool inspection_reads(const struct inspection *inspection, const char *table);
