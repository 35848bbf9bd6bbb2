#include "analyze/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

#include "base/text.h"

/* Without room for its index, not even a reader can open a database in WAL mode. */
enum { LEAST_ROOM = 256 << 10 };

enum { WAIT_FOR_READERS_MS = 2000 };

static bool is_in_mode(sqlite3 *db, const char *mode)
{
	struct error ignored;
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare(db, "PRAGMA journal_mode", &ignored);

	return query && database_step(query, &ignored) > 0 &&
	       text_equal(column_text(query, 0), mode);
}

static void hold_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	pthread_sigmask(how, &set, NULL);
}

int journal_begin(sqlite3 *db, struct error *err)
{
	if (is_in_mode(db, "memory"))
		return 0;
	if (!is_in_mode(db, "wal") && disk_of(database_path(db)).free_bytes < LEAST_ROOM)
		return fail_disk_full(err);
	/* A power cut may then lose the last commits, but damages nothing. */
	return database_run(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", err);
}

void journal_end(sqlite3 *db)
{
	struct error ignored;

	if (!sqlite3_get_autocommit(db))
		database_roll_back(db);
	sqlite3_busy_timeout(db, WAIT_FOR_READERS_MS);
	if (is_in_mode(db, "wal"))
		sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	sqlite3_busy_timeout(db, 0);
	database_run(db, "PRAGMA journal_mode = DELETE; PRAGMA cache_spill = ON", &ignored);
	hold_signals(SIG_UNBLOCK);
	sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
}

/* SQLite keeps no lock on the log, so closing another descriptor of it is harmless. */
void journal_reserve(sqlite3 *db, uint64_t bytes)
{
	AUTO_FREE char *path = xasprintf("%s-wal", database_path(db));
	AUTO_FREE char *sql = xasprintf("PRAGMA journal_size_limit = %" PRIu64 ";"
					"PRAGMA wal_autocheckpoint = %" PRIu64,
					bytes, bytes / 4 / DATABASE_PAGE_SIZE + 1);
	struct error ignored;

	/* The first read makes the log. */
	database_run(db, "PRAGMA schema_version", &ignored);
	database_run(db, sql, &ignored);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);

	if (fd >= 0)
		fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, bytes);
}

int journal_keep_in_memory(sqlite3 *db, struct error *err)
{
	if (!sqlite3_get_autocommit(db))
		database_roll_back(db);
	notice("the disk is full, so this deletes without a journal; do not kill it");
	hold_signals(SIG_BLOCK);
	return database_run(db, "PRAGMA journal_mode = MEMORY; PRAGMA cache_spill = OFF", err);
}
