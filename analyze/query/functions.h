/*
 * Functions for users' own SQL, named as in SQLite's optional extensions. The built-in reports use
 * none of them, since those must run in a stock sqlite3.
 *
 *	percentile(X, P)	the value below which P percent of the Xs lie, interpolated
 *	X REGEXP PATTERN	whether X contains a match of the POSIX extended expression
 */
#pragma once

#include "analyze/store/database.h"

int functions_add(sqlite3 *db, struct error *err);
