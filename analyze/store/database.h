/* Opening a cganalyze database, and the little that makes SQLite follow our error convention. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/memory.h"

enum database_access { DATABASE_READ, DATABASE_WRITE };

/* Opens a database that exists. Refuses a foreign or newer one, and migrates an older one. */
sqlite3 *database_open(const char *path, enum database_access access, struct error *err);
DEFINE_AUTO(sqlite3 *, sqlite3_close_v2)

/* Opens a file without looking at what it holds. */
sqlite3 *database_connect(const char *path, enum database_access access, struct error *err);

/* Takes the message of the connection's last failure; returns -1. */
int fail_sqlite(struct error *err, sqlite3 *db);

/* Runs statements that have no parameters and whose rows are of no interest. */
int database_run(sqlite3 *db, const char *sql, struct error *err);

/* After a failure, which SQLite may already have rolled back by itself. */
void database_roll_back(sqlite3 *db);

sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, struct error *err);
DEFINE_AUTO(sqlite3_stmt *, sqlite3_finalize)

/* Returns 1 for a row, 0 at the end, or -1. */
int database_step(sqlite3_stmt *statement, struct error *err);

/* The first value that a query gives; 0 for NULL or no row. */
int database_number(sqlite3 *db, const char *sql, int64_t *number, struct error *err);

static inline const char *column_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column);
}
