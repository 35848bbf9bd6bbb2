#include "analyze/store/database.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/statvfs.h>

struct running_sum {
	bool has_value;
	int64_t value;
};

static void add_to_sum(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct running_sum *sum = sqlite3_aggregate_context(context, sizeof(*sum));

	(void)count;
	if (!sum || sqlite3_value_type(arguments[0]) == SQLITE_NULL)
		return;
	sum->has_value = true;
	if (__builtin_add_overflow(sum->value, sqlite3_value_int64(arguments[0]), &sum->value))
		sum->value = INT64_MAX;
}

static void give_sum(sqlite3_context *context)
{
	const struct running_sum *sum = sqlite3_aggregate_context(context, 0);

	if (sum && sum->has_value)
		sqlite3_result_int64(context, sum->value);
}

void database_add_functions(sqlite3 *db)
{
	sqlite3_create_function(db, "saturating_sum", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
				NULL, add_to_sum, give_sum);
}

/* Keeps SQLite from taking "file:..." or ":memory:" for anything but a file's name. */
static char *uri_of(const char *path, const char *options)
{
	AUTO_FREE char *escaped = xcalloc(strlen(path) + 1, strlen("%2f"));

	for (size_t i = 0; path[i]; i++)
		sprintf(escaped + i * strlen("%2f"), "%%%02x", (unsigned char)path[i]);
	return xasprintf("file:%s%s?%s", *path == '/' ? "" : "./", escaped, options);
}

sqlite3 *database_connect(const char *path, enum database_access access, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	AUTO_FREE char *name = uri_of(path, access == DATABASE_UNCHANGING ? "immutable=1" : "");
	int flags = access == DATABASE_WRITE ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;

	/* Spares a lock on each allocation. Only the first call has an effect. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	/* Else each of a query's many small temporary b-trees would fault in 20 pages. */
	sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
	if (sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL) !=
	    SQLITE_OK) {
		fail_sqlite(err, db);
		return NULL;
	}
	sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
	database_add_functions(db);
	/* Debian's default would write zeros over all that is deleted. */
	sqlite3_exec(db, "PRAGMA secure_delete = FAST", NULL, NULL, NULL);
	return TAKE(db);
}

struct disk disk_of(const char *path)
{
	struct statvfs status;

	if (statvfs(path, &status) || !status.f_blocks)
		return (struct disk){ UINT64_MAX, UINT64_MAX };
	return (struct disk){ (uint64_t)status.f_blocks * status.f_frsize,
			      (uint64_t)(geteuid() ? status.f_bavail : status.f_bfree) *
				      status.f_frsize };
}

int fail_disk_full(struct error *err)
{
	fail(err, "the disk is full; free some space, or put the database elsewhere with -d");
	err->code = ENOSPC;
	return -1;
}

/* SQLite does not say which file it could not write, so the disk with less room is blamed. */
static int fail_full(struct error *err, sqlite3 *db)
{
	char *name = NULL;

	sqlite3_file_control(db, "main", SQLITE_FCNTL_TEMPFILENAME, (void *)&name);

	AUTO_FREE char *temporary = xstrdup(name ?: "");
	const char *folder = dirname(temporary);

	sqlite3_free(name);
	if (sqlite3_db_readonly(db, "main") != 1 &&
	    disk_of(database_path(db)).free_bytes <= disk_of(folder).free_bytes)
		return fail_disk_full(err);
	return fail(
		err,
		"the disk of %s, which holds temporary files, is full; free some space there, or set %s to another folder",
		folder, getenv("SQLITE_TMPDIR") ? "SQLITE_TMPDIR" : "TMPDIR");
}

int fail_sqlite(struct error *err, sqlite3 *db)
{
	int code = sqlite3_errcode(db), system = sqlite3_system_errno(db);

	if (code == SQLITE_FULL || (code == SQLITE_IOERR && (system == ENOSPC || system == EDQUOT)))
		return fail_full(err, db);
	if (code == SQLITE_CORRUPT)
		return fail(err,
			    "the database is damaged; make it again with 'cganalyze load --force'");
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system)
		return fail(err, "%s: %s", sqlite3_errmsg(db), strerror(system));
	fail(err, "%s", sqlite3_errmsg(db));
	err->code = code == SQLITE_READONLY ? EROFS : 0;
	return -1;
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

void database_bind(sqlite3_stmt *statement, const struct binding *bindings)
{
	for (; bindings && bindings->name; bindings++) {
		int index = sqlite3_bind_parameter_index(statement, bindings->name);

		if (index && bindings->text)
			sqlite3_bind_text(statement, index, bindings->text, -1, SQLITE_TRANSIENT);
		else if (index)
			sqlite3_bind_int64(statement, index, bindings->integer);
	}
}

sqlite3_stmt *database_prepare_with(sqlite3 *db, const char *sql, const struct binding *bindings,
				    struct error *err)
{
	sqlite3_stmt *statement = database_prepare(db, sql, err);

	if (statement)
		database_bind(statement, bindings);
	return statement;
}

int database_run_with(sqlite3 *db, const char *sql, const struct binding *bindings,
		      struct error *err)
{
	while (*sql) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
		int status = 1;

		if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql) != SQLITE_OK)
			return fail_sqlite(err, db);
		if (!statement)
			continue;
		database_bind(statement, bindings);
		while (status > 0)
			status = database_step(statement, err);
		if (status < 0)
			return -1;
	}
	return 0;
}

int database_number(sqlite3 *db, const char *sql, int64_t *number, struct error *err)
{
	return database_number_with(db, sql, NULL, number, err);
}

int database_number_with(sqlite3 *db, const char *sql, const struct binding *bindings,
			 int64_t *number, struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *query = database_prepare_with(db, sql, bindings, err);
	int status = query ? database_step(query, err) : -1;

	*number = status > 0 ? sqlite3_column_int64(query, 0) : 0;
	return status < 0 ? -1 : 0;
}

void database_roll_back(sqlite3 *db)
{
	/* If this fails, the journal stays, and the next connection finishes the job. */
	sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
}
