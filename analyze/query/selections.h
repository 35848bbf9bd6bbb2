/*
 * Selections: the temporary views and tables that give the filters their meaning, once for every
 * report and export.
 *
 * Each is a file of schema/selection/, named after what it creates. It reads the one-row table
 * `filters` and other selections, and has no parameters. One that has a row per sample or per sum
 * is a view. A small one that many others read is a table, so that SQLite plans and runs it once.
 *
 * A selection is created when SQLite first misses it. So a query pays only for those that it
 * reads, and adding a file is all it takes to add one.
 */
#pragma once

#include "analyze/query/parameters.h"
#include "analyze/store/database.h"
#include "base/vector.h"

typedef VECTOR(const char *) selection_list;

/* Drops the connection's selections, and fills `filters` from the parameters of the same names. */
int selections_reset(sqlite3 *db, const struct parameters *parameters, struct error *err);

/*
 * Like sqlite3_prepare_v2(), but first creates the selections that the statement lacks. That ends
 * the connection's running statements, so prepare all of them before you step one. The texts of
 * those selections are added to `created`, in an order in which they can be run. `rest` and
 * `created` may be NULL.
 */
int selections_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest,
		       selection_list *created, struct error *err);

/* The statements that make `filters` with these values in any SQLite. The caller frees them. */
char *selections_filters_sql(sqlite3 *db, const struct parameters *parameters, struct error *err);

/* For a user's report that names a table of theirs which a selection hides. */
int selections_warn_of_namesakes(sqlite3 *db, const char *sql, struct error *err);
