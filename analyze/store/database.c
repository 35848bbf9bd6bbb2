#include "analyze/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/store/schema.h"

/* A reader waits this long for an append to commit, and an append for readers to finish. */
enum { BUSY_TIMEOUT_MS = 10 * 60 * 1000 };

sqlite3 *database_connect(const char *path, enum database_access access, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	/* Keeps SQLite from taking "file:..." or ":memory:" for anything but a file's name. */
	AUTO_FREE char *name = xasprintf("%s%s", *path == '/' ? "" : "./", path);
	int flags = access == DATABASE_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;

	/* Spares a lock on each allocation. Only the first call has an effect. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	/* Else each of a query's many small temporary b-trees would fault in 20 pages. */
	sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
	if (sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
		fail_sqlite(err, db);
		return NULL;
	}
	sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
	return TAKE(db);
}

static int check_file(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) && errno == ENOENT)
		return fail(
			err,
			"no such database; make it with 'cganalyze load', or name another with -d");
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return fail(err,
			    "%m; databases are private to who loaded them, so use sudo or chown");
	if (!S_ISREG(status.st_mode))
		return fail(err, "it is no regular file; name a database with -d");
	return 0;
}

static sqlite3 *open_current(const char *path, enum database_access access, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = database_connect(path, access, err);
	int version = db ? schema_version_of(db, err) : -1;
	/* Only a writer can migrate, or undo what an append that was killed has left. */
	bool needs_writer =
		db && (version < 0 ? sqlite3_extended_errcode(db) == SQLITE_READONLY_ROLLBACK :
				     version < SCHEMA_VERSION);

	if (!needs_writer)
		return version < 0 ? NULL : TAKE(db);

	AUTO(sqlite3_close_v2) sqlite3 *writer = database_connect(path, DATABASE_WRITE, err);

	if (writer && sqlite3_db_readonly(writer, "main"))
		fail(err,
		     "it must be upgraded or recovered, but is read-only; make a copy, with any -journal file");
	else if (writer && schema_upgrade(writer, embedded_files, SCHEMA_VERSION, err) == 0)
		return TAKE(db);
	return NULL;
}

sqlite3 *database_open(const char *path, enum database_access access, struct error *err)
{
	sqlite3 *db = check_file(path, err) ? NULL : open_current(path, access, err);

	if (!db)
		fail_within(err, "%s", path);
	return db;
}

int fail_sqlite(struct error *err, sqlite3 *db)
{
	int code = sqlite3_errcode(db), system = sqlite3_system_errno(db);

	if (code == SQLITE_FULL)
		return fail(
			err,
			"the disk is full; free some space, or put the database elsewhere with -d");
	if (code == SQLITE_CORRUPT)
		return fail(err,
			    "the database is damaged; make it anew with 'cganalyze load --force'");
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system)
		return fail(err, "%s: %s", sqlite3_errmsg(db), strerror(system));
	return fail(err, "%s", sqlite3_errmsg(db));
}

int database_run(sqlite3 *db, const char *sql, struct error *err)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail_sqlite(err, db);
}

sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, struct error *err)
{
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		fail_sqlite(err, db);
	return statement;
}

int database_step(sqlite3_stmt *statement, struct error *err)
{
	switch (sqlite3_step(statement)) {
	case SQLITE_ROW:
		return 1;
	case SQLITE_DONE:
		return 0;
	default:
		return fail_sqlite(err, sqlite3_db_handle(statement));
	}
}

int database_number(sqlite3 *db, const char *sql, int64_t *number, struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *query = database_prepare(db, sql, err);
	int status = query ? database_step(query, err) : -1;

	*number = status > 0 ? sqlite3_column_int64(query, 0) : 0;
	return status < 0 ? -1 : 0;
}

void database_roll_back(sqlite3 *db)
{
	/* If this fails, the journal stays, and the next connection finishes the job. */
	sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
}
