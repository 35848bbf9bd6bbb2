/* database_open(), which unlike the rest of database.h knows our schema. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "analyze/store/journal.h"
#include "analyze/store/schema.h"
#include "base/text.h"
#include "base/vector.h"

static int check_file(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) && errno == ENOENT)
		return fail(
			err,
			"no such database; make it with 'cganalyze load', or name another with -d");
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return fail(err, "%m; only its owner can read a database, so use sudo or chown");
	if (!S_ISREG(status.st_mode))
		return fail(err, "it is not a regular file; name a database with -d");
	return 0;
}

static bool has_file(const char *path, const char *ending)
{
	AUTO_FREE char *name = xasprintf("%s%s", path, ending);

	return access(name, F_OK) == 0;
}

static bool is_being_changed(const char *path)
{
	AUTO_FREE char *lock_path = xasprintf("%s" LOCK_ENDING, path);
	AUTO_CLOSE int fd = open(lock_path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB);
}

static VECTOR(char *) opened_paths;

/* A writer that was killed, or that ended while we were reading, has left its log. */
static void end_journals(void)
{
	struct error ignored;

	vector_for_each(path, &opened_paths) {
		if (!has_file(*path, "-wal") || is_being_changed(*path))
			continue;

		AUTO(sqlite3_close_v2)
		sqlite3 *db = database_connect(*path, DATABASE_WRITE, &ignored);

		if (db)
			journal_end(db);
	}
}

static void end_journal_at_exit(const char *path)
{
	vector_for_each(known, &opened_paths)
		if (text_equal(*known, path))
			return;
	if (!opened_paths.len)
		atexit(end_journals);
	vector_add(&opened_paths, xstrdup(path));
}

static int copy_and_upgrade(sqlite3 *db, const char *copy_path, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *copy = database_connect(copy_path, DATABASE_WRITE, err);

	if (!copy || database_run(copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", err))
		return -1;

	sqlite3_backup *backup = sqlite3_backup_init(copy, "main", db, "main");

	if (backup)
		sqlite3_backup_step(backup, -1);
	if (!backup || sqlite3_backup_finish(backup) != SQLITE_OK)
		return fail_sqlite(err, copy);
	return database_run(copy, "PRAGMA journal_mode = OFF", err) ?: schema_upgrade(copy, err);
}

/* The copy loses its name once it is open, so it goes when the program ends. */
static sqlite3 *open_upgraded_copy(sqlite3 *db, const char *reason, struct error *err)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	AUTO_FREE char *path = xasprintf("%s/cganalyze-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);
	sqlite3 *copy = NULL;

	notice("%s is in an older format and %s, so each command upgrades a temporary copy",
	       database_path(db), reason);
	if (fd < 0 || close(fd))
		fail_errno(err, "cannot create a file");
	else if (copy_and_upgrade(db, path, err) == 0)
		copy = database_connect(path, DATABASE_READ, err);
	if (fd >= 0)
		unlink(path);
	if (!copy && err->code == ENOSPC)
		fail(err, "that disk is full");
	if (!copy)
		fail(err, "no copy can be upgraded in %s: %s; set TMPDIR to another folder", folder,
		     err->message);
	return copy;
}

/*
 * Another program may have closed the database in WAL mode. If the log cannot be made, there is no
 * writer, and the file is whole.
 */
static sqlite3 *open_unchanging(const char *path, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = database_connect(path, DATABASE_UNCHANGING, err);

	return db && schema_version_of(db, err) == SCHEMA_VERSION ? TAKE(db) : NULL;
}

static sqlite3 *open_current(const char *path, enum database_access access, struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = database_connect(path, access, err);
	int version = db ? schema_version_of(db, err) : -1;

	if (!db || version == SCHEMA_VERSION)
		return TAKE(db);

	int code = version < 0 ? sqlite3_extended_errcode(db) : SQLITE_OK;

	if ((code == SQLITE_READONLY_DIRECTORY || code == SQLITE_CANTOPEN) &&
	    access == DATABASE_READ && !has_file(database_path(db), "-wal"))
		return open_unchanging(path, err);
	if (version < 0 && code != SQLITE_READONLY_ROLLBACK)
		return NULL;

	/* Only a writer can migrate, or undo a change that was killed. */
	AUTO(sqlite3_close_v2) sqlite3 *writer = database_connect(path, DATABASE_WRITE, err);

	if (!writer)
		return NULL;
	if (sqlite3_db_readonly(writer, "main"))
		err->code = EROFS;
	else if (schema_upgrade(writer, err) == 0)
		return TAKE(db);
	if (err->code != ENOSPC && err->code != EROFS)
		return NULL;

	bool is_full = err->code == ENOSPC;

	if (version > 0 && access == DATABASE_READ)
		return open_upgraded_copy(db, is_full ? "its disk is full" : "read-only", err);
	if (!is_full)
		fail(err,
		     "it must be upgraded or recovered, but is read-only; make a copy, with any -journal file");
	return NULL;
}

sqlite3 *database_open(const char *path, enum database_access access, struct error *err)
{
	sqlite3 *db = check_file(path, err) ? NULL : open_current(path, access, err);

	if (db)
		end_journal_at_exit(database_path(db));
	else
		fail_within(err, "%s", path);
	return db;
}
