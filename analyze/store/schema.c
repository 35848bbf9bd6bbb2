#include "analyze/store/schema.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>

#include "analyze/store/blocks.h"
#include "analyze/store/embedded.h"
#include "analyze/store/segment_sums.h"
#include "base/text.h"

enum { APPLICATION_ID_OFFSET = 68 }; /* in the header of an SQLite file */

static int set_version(sqlite3 *db, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
					SCHEMA_APPLICATION_ID, SCHEMA_VERSION);

	return database_run(db, sql, err);
}

int schema_create(sqlite3 *db, struct error *err)
{
	AUTO_FREE char *begin =
		xasprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN",
			  DATABASE_PAGE_SIZE);

	if (database_run(db, begin, err))
		return -1;
	for (const struct embedded_file *file = embedded_files; file->path; file++)
		if ((text_after(file->path, "schema/tables/") ||
		     text_after(file->path, "schema/views/")) &&
		    database_run(db, file->text, err))
			return -1;
	return set_version(db, err) ?: database_run(db, "COMMIT", err);
}

int schema_version_of(sqlite3 *db, struct error *err)
{
	int64_t application, version = 0;

	if ((database_number(db, "PRAGMA application_id", &application, err) ||
	     database_number(db, "PRAGMA user_version", &version, err)) &&
	    sqlite3_errcode(db) != SQLITE_NOTADB)
		return -1;
	if (application != SCHEMA_APPLICATION_ID || version < 1)
		return fail(
			err,
			"not a cganalyze database; if it is a recording, 'cganalyze load' makes one from it");
	if (version > SCHEMA_VERSION)
		return fail(
			err,
			"it has format %" PRId64
			", from a newer cganalyze; this one reads up to %d, so upgrade it or load the recording again",
			version, SCHEMA_VERSION);
	return version;
}

bool schema_marks_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint32_t mark;

	return fd >= 0 && pread(fd, &mark, sizeof(mark), APPLICATION_ID_OFFSET) == sizeof(mark) &&
	       be32toh(mark) == SCHEMA_APPLICATION_ID;
}

/* For the tables that a new database has rows in. */
static int copy_rows(sqlite3 *db, sqlite3 *fresh, const char *table, struct error *err)
{
	AUTO_FREE char *select = xasprintf("SELECT * FROM %s", table);
	AUTO(sqlite3_finalize) sqlite3_stmt *rows = database_prepare(fresh, select, err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0) {
		AUTO_FREE char *sql = xasprintf("INSERT INTO %s VALUES (?)", table);

		for (int i = 1; i < sqlite3_column_count(rows); i++)
			free(EXCHANGE(sql, xasprintf("%.*s, ?)", (int)strlen(sql) - 1, sql)));

		AUTO(sqlite3_finalize) sqlite3_stmt *insert = database_prepare(db, sql, err);

		for (int i = 0; insert && i < sqlite3_column_count(rows); i++)
			sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i));
		if (!insert || database_step(insert, err) < 0)
			return -1;
	}
	return status;
}

/* A table of the user's keeps its name, even if this version would have a view of that name. */
static int add_object(sqlite3 *db, sqlite3 *fresh, sqlite3_stmt *object, struct error *err)
{
	const char *type = column_text(object, 0), *name = column_text(object, 1);
	const char *sql = column_text(object, 2);
	AUTO(sqlite3_finalize)
	sqlite3_stmt *present = database_prepare_with(
		db, "SELECT sql FROM sqlite_schema WHERE name = :name COLLATE NOCASE",
		BINDINGS(BIND_TEXT(":name", name)), err);
	int status = present ? database_step(present, err) : -1;

	/* Only the first line is compared: the user may have added a column to our table. */
	if (status > 0 && strncmp(column_text(present, 0) ?: "", sql, strcspn(sql, "\n")) != 0)
		notice("the database keeps your own '%s', so it lacks cganalyze's %s of that name",
		       name, type);
	if (status)
		return status < 0 ? -1 : 0;
	if (database_run(db, sql, err))
		return -1;
	return text_equal(type, "table") ? copy_rows(db, fresh, name, err) : 0;
}

static int add_missing_objects(sqlite3 *db, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *fresh = NULL;

	if (sqlite3_open(":memory:", &fresh) != SQLITE_OK)
		return fail_sqlite(err, fresh);
	if (schema_create(fresh, err))
		return -1;

	AUTO(sqlite3_finalize)
	sqlite3_stmt *objects = database_prepare(
		fresh, "SELECT type, name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'",
		err);
	int status = -1;

	while (objects && (status = database_step(objects, err)) > 0)
		if (add_object(db, fresh, objects, err))
			return -1;
	return status;
}

static int run_step(sqlite3 *db, int version, const char *step, struct error *err)
{
	AUTO_FREE char *path = xasprintf("schema/migrations/%d-%s.sql", version, step);

	return database_run(db, embedded_text(path), err);
}

static int restore_columns(sqlite3 *db, int version, struct error *err)
{
	AUTO_FREE char *path = xasprintf("schema/migrations/%d-columns.sql", version);
	AUTO(sqlite3_finalize) sqlite3_stmt *query = database_prepare(db, embedded_text(path), err);

	if (!query || database_step(query, err) < 0)
		return -1;

	AUTO_FREE char *script = xstrdup(column_text(query, 0));

	if (column_text(query, 1))
		notice("your generated columns are left out of the upgraded tables; add them again: %s",
		       column_text(query, 1));
	sqlite3_reset(query);
	return database_run(db, script, err);
}

/* The user's indexes and triggers went with the tables and views that were made again. */
static int restore_attachments(sqlite3 *db, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *lost = database_prepare(
		db,
		"SELECT name, sql FROM temp.attachments "
		"WHERE name NOT IN (SELECT name FROM main.sqlite_schema) ORDER BY name",
		err);
	int status = -1;

	while (lost && (status = database_step(lost, err)) > 0) {
		if (database_run(db, column_text(lost, 1), err) == 0)
			continue;
		if (sqlite3_errcode(db) != SQLITE_ERROR)
			return -1;
		notice("your '%s' does not fit the upgraded tables, and is left out (%s): %s",
		       column_text(lost, 0), err->message, column_text(lost, 1));
	}
	return status;
}

static int migrate(sqlite3 *db, struct error *err)
{
	int version = schema_version_of(db, err);

	if (version < 0 || version == SCHEMA_VERSION)
		return version < 0 ? -1 : 0;
	/* With legacy_alter_table, the user's views go on naming a table that is renamed. */
	if (database_run(db,
			 "PRAGMA legacy_alter_table = ON; CREATE TEMP TABLE attachments AS "
			 "SELECT name, sql FROM main.sqlite_schema "
			 "WHERE type IN ('index', 'trigger') AND sql NOT NULL",
			 err) ||
	    run_step(db, version, "before", err) || add_missing_objects(db, err) ||
	    run_step(db, version, "after", err) || restore_columns(db, version, err) ||
	    segment_sums_redo(db, 0, err) || blocks_build_all(db, err) ||
	    restore_attachments(db, err) ||
	    database_run(db, "DROP TABLE temp.attachments; PRAGMA legacy_alter_table = OFF", err))
		return -1;
	return set_version(db, err);
}

int schema_upgrade(sqlite3 *db, struct error *err)
{
	if (database_run(db, "BEGIN IMMEDIATE", err))
		return -1;
	if (migrate(db, err) == 0 && database_run(db, "COMMIT", err) == 0)
		return 0;
	database_roll_back(db);
	return -1;
}
