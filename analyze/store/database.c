#include "analyze/store/database.h"

sqlite3 *database_open(const char *path, enum database_access access, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	int flags = access == DATABASE_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;

	if (sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
		fail_sqlite(err, db);
		return NULL;
	}
	return TAKE(db);
}

int fail_sqlite(struct error *err, sqlite3 *db)
{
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
