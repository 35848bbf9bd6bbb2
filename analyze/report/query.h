/*
 * The text of a query, before SQLite sees it.
 *
 * A query may name a file of schema/selection/ as if it were a table. Those are where the filters
 * are defined, once for every report and export. They cannot be views, since a view takes no
 * parameters, so they become common table expressions of the statements that name them. Each is
 * built once and indexed, unless it is marked `-- @streamed` for having a row per sample or so.
 *
 * SQLite copies and resolves such an expression at every mention, and selections mention each
 * other, so that planning `tree` would take several times as long as running it. Hence a report
 * first stages its selections as temporary tables, each of which is planned once. A line
 * `-- @key COLUMN, ...` names the columns that joins look its rows up by.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/map.h"

/*
 * The statements with the selections that they use put in, except for those in `staged`, which may
 * be NULL. The caller frees the result.
 */
char *query_expand(const char *sql, const struct map *staged);

/* Statements that make tables of the selections that `sql` needs. It adds those to `staged`. */
char *query_staging(const char *sql, struct map *staged);

/* Past any blanks and comments. */
const char *query_start(const char *sql);

/* Whether a word or a :parameter occurs outside comments and strings. */
bool query_mentions(const char *sql, const char *word);

/*
 * The statements with a literal for each :parameter, so that they run anywhere. `literal_of` gives
 * text to be freed, or NULL for a parameter that is not set. That becomes a NULL after a comment
 * with its name, which query_expand() turns into the parameter again.
 */
char *query_with_literals(const char *sql, char *(*literal_of)(const void *, const char *name),
			  const void *context);

/* The text of a user's SQL file, or of standard input for "-". */
char *query_read(const char *path, struct error *err);
