/* Opening a cganalyze database, and the little that makes SQLite follow our error convention. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/memory.h"

enum database_access {
	DATABASE_READ,
	DATABASE_WRITE,
	DATABASE_UNCHANGING, /* reading without locks, since nothing can write to it */
};

/* DB.loading; see change.h. */
#define LOCK_ENDING ".loading"

enum { DATABASE_PAGE_SIZE = 16384 };

/* How long one connection waits for another. */
enum { BUSY_TIMEOUT_MS = 10 * 60 * 1000 };

/*
 * Opens a database that exists. Refuses a foreign or newer one, and migrates an older one. If that
 * cannot be written, a reader gets a migrated copy.
 */
sqlite3 *database_open(const char *path, enum database_access access, struct error *err);
DEFINE_AUTO(sqlite3 *, sqlite3_close_v2)

/* Opens a file without looking at what it holds. */
sqlite3 *database_connect(const char *path, enum database_access access, struct error *err);

static inline const char *database_path(sqlite3 *db)
{
	return sqlite3_db_filename(db, "main") ?: "";
}

struct disk {
	uint64_t total_bytes, free_bytes;
};

/* The file system that holds a path. One that cannot be asked has no end of room. */
struct disk disk_of(const char *path);

/* Adds saturating_sum(), which stops at the largest integer where sum() fails. */
void database_add_functions(sqlite3 *db);

/*
 * Takes the message of the connection's last failure; returns -1. err->code is ENOSPC if the
 * database's own disk is full, and EROFS if it cannot be written.
 */
int fail_sqlite(struct error *err, sqlite3 *db);
int fail_disk_full(struct error *err);

/* Runs statements that have no parameters and whose rows are of no interest. */
int database_run(sqlite3 *db, const char *sql, struct error *err);

/* The value of a parameter such as ":id": the text if there is one, else the integer. */
struct binding {
	const char *name;
	int64_t integer;
	const char *text;
};

/* BINDINGS(BIND_INT(":id", id), BIND_TEXT(":file", file)) */
#define BINDINGS(...) ((const struct binding[]){ __VA_ARGS__, { 0 } })
/* clang-format off */
#define BIND_INT(name, integer) { name, integer, NULL }
#define BIND_TEXT(name, text) { name, 0, (text) ?: "" }
/* clang-format on */

/* Binds those that the statement has. `bindings` may be NULL. */
void database_bind(sqlite3_stmt *statement, const struct binding *bindings);
int database_run_with(sqlite3 *db, const char *sql, const struct binding *bindings,
		      struct error *err);
sqlite3_stmt *database_prepare_with(sqlite3 *db, const char *sql, const struct binding *bindings,
				    struct error *err);

/* After a failure, which SQLite may already have rolled back by itself. */
void database_roll_back(sqlite3 *db);

sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, struct error *err);
DEFINE_AUTO(sqlite3_stmt *, sqlite3_finalize)

/* Returns 1 for a row, 0 at the end, or -1. */
int database_step(sqlite3_stmt *statement, struct error *err);

/* The first value that a query gives; 0 for NULL or no row. */
int database_number(sqlite3 *db, const char *sql, int64_t *number, struct error *err);
int database_number_with(sqlite3 *db, const char *sql, const struct binding *bindings,
			 int64_t *number, struct error *err);

static inline const char *column_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column);
}
