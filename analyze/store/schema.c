#include "analyze/store/schema.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"

enum { APPLICATION_ID_OFFSET = 68 }; /* in the header of an SQLite file */

static int set_version(sqlite3 *db, int version, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
					SCHEMA_APPLICATION_ID, version);

	return database_run(db, sql, err);
}

int schema_create(sqlite3 *db, struct error *err)
{
	if (database_run(db, "PRAGMA page_size = 16384; BEGIN", err) ||
	    database_run(db, embedded_text("schema/tables.sql"), err) ||
	    database_run(db, embedded_text("schema/views.sql"), err) ||
	    set_version(db, SCHEMA_VERSION, err))
		return -1;
	return database_run(db, "COMMIT", err);
}

static int ours_version(sqlite3 *db, int newest, struct error *err)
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
	if (version > newest)
		return fail(
			err,
			"it has format %" PRId64
			", from a newer cganalyze; this one reads up to %d, so upgrade it or load the recording again",
			version, newest);
	return version;
}

int schema_version_of(sqlite3 *db, struct error *err)
{
	return ours_version(db, SCHEMA_VERSION, err);
}

bool schema_marks_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint32_t mark;

	return fd >= 0 && pread(fd, &mark, sizeof(mark), APPLICATION_ID_OFFSET) == sizeof(mark) &&
	       be32toh(mark) == SCHEMA_APPLICATION_ID;
}

/* Users may have added views of their own, so only those that the new text defines are dropped. */
static int drop_views(sqlite3 *db, const char *views, struct error *err)
{
	static const char start[] = "\nCREATE VIEW ";

	for (const char *at = strstr(views, start); at; at = strstr(at, start)) {
		at += strlen(start);

		AUTO_FREE char *sql =
			xasprintf("DROP VIEW IF EXISTS %.*s", (int)strcspn(at, " "), at);

		if (database_run(db, sql, err))
			return -1;
	}
	return 0;
}

static int migrate(sqlite3 *db, const struct embedded_file *files, int version, struct error *err)
{
	const char *views = embedded_find(files, "schema/views.sql");
	int found = ours_version(db, version, err);

	if (found < 0 || found == version)
		return found < 0 ? -1 : 0;
	if (drop_views(db, views, err))
		return -1;
	for (int next = found + 1; next <= version; next++) {
		AUTO_FREE char *path = xasprintf("schema/migrations/%d.sql", next);
		const char *step = embedded_find(files, path);

		if (step ? database_run(db, step, err) : fail(err, "%s is missing", path))
			return fail_within(err, "cannot upgrade to format %d", next);
	}
	return database_run(db, views, err) ? -1 : set_version(db, version, err);
}

int schema_upgrade(sqlite3 *db, const struct embedded_file *files, int version, struct error *err)
{
	if (database_run(db, "BEGIN IMMEDIATE", err))
		return -1;
	if (migrate(db, files, version, err) == 0 && database_run(db, "COMMIT", err) == 0)
		return 0;
	database_roll_back(db);
	return -1;
}
