/* The database in which `diff` compares: the table `sides`, and the functions of compare.sql. */
#pragma once

#include <stdbool.h>

#include "analyze/store/database.h"

sqlite3 *scratch_open(struct error *err);

/* Copies the rows of schema/diff/side.sql. */
int scratch_add_side(sqlite3 *scratch, bool is_after, sqlite3_stmt *rows, struct error *err);
