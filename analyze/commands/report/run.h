/* Running one report on one database: its rows, and what their reader should know. */
#pragma once

#include "analyze/query/filters.h"
#include "analyze/render/output.h"

struct report {
	const char *name;
	char *sql;
	struct layout layout;
	struct filters filters;
	struct output output; /* only its format is set */
};

/* Both open the database, and leave the report as it is. */
int report_print(const struct report *report, const char *database, struct error *err);

/* Prints statements that give the report's rows in a stock sqlite3. `database` may be NULL. */
int report_print_sql(const struct report *report, const char *database, struct error *err);
