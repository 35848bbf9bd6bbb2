#include "analyze/commands/follow/retention.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "analyze/store/journal.h"
#include "analyze/store/removal.h"
#include "base/clock.h"

/* Room for the transaction that deletes a segment, or that adds one. */
enum { MIN_LOG_BYTES = LEAST_KEEP_SIZE / 4, MAX_LOG_BYTES = 32 << 20 };

enum { PAGES_MOVED_AT_ONCE = 32, SHARED_MEMORY_BYTES = 64 << 10 };

struct limits {
	int64_t oldest_unix_ns; /* or 0 */
	uint64_t file_bytes, used_bytes; /* the rest of the file is room for the next commits */
};

static int count_pages(sqlite3 *db, int64_t *all, int64_t *used, struct error *err)
{
	if (database_number(db, "PRAGMA page_count", all, err) ||
	    database_number(db, "PRAGMA freelist_count", used, err))
		return -1;
	*used = *all - *used;
	return 0;
}

static uint64_t file_size(sqlite3 *db)
{
	struct stat status;

	return stat(database_path(db), &status) ? 0 : status.st_size;
}

/* The newest stays, and so do the last two of an open recording, which may still change. */
static int find_oldest(sqlite3 *db, int64_t before_unix_ns, int64_t *segment_id, struct error *err)
{
	return database_number_with(
		db,
		"SELECT segment_id FROM ("
		"  SELECT * FROM _segment WHERE unix_end_ns IS NULL"
		"  UNION ALL SELECT * FROM _segment WHERE unix_end_ns < :before"
		") AS g CROSS JOIN _run USING (recording_id) CROSS JOIN recordings USING (recording_id) "
		"WHERE coalesce(unix_end_ns, start_unix_ns + duration_ns, 0x7ffffffffffffffe) < :before "
		"AND EXISTS (SELECT 1 FROM _segment WHERE segment_id > g.segment_id "
		"  AND recording_id NOT NULL AND (is_summed OR NOT is_open))",
		BINDINGS(BIND_INT(":before", before_unix_ns)), segment_id, err);
}

/* The open recording may use any row of its dictionary, so those that share it must wait. */
static int remove_emptied(struct retention *retention, bool is_loading, struct error *err)
{
	struct dictionary *dictionary = retention->dictionary;

	for (;;) {
		AUTO(sqlite3_finalize)
		sqlite3_stmt *query = database_prepare_with(
			retention->db,
			"SELECT recording_id, dictionary_id FROM _run AS r WHERE kept_from_ns NOT NULL "
			"AND dictionary_id != :busy "
			"AND NOT EXISTS (SELECT 1 FROM _segment WHERE recording_id = r.recording_id)",
			BINDINGS(BIND_INT(":busy", is_loading ? dictionary->id : 0)), err);
		int status = query ? database_step(query, err) : -1;

		if (status <= 0)
			return status;

		int64_t id = sqlite3_column_int64(query, 0);

		if (sqlite3_column_int64(query, 1) == dictionary->id)
			dictionary_close(dictionary);
		sqlite3_reset(query);
		if (database_run(retention->db, "BEGIN IMMEDIATE", err) ||
		    remove_recording(retention->db, id, err) ||
		    database_run(retention->db, "COMMIT", err))
			return -1;
	}
}

static int expire_segment(sqlite3 *db, int64_t segment_id, struct error *err)
{
	if (database_run_with(
		    db,
		    "BEGIN IMMEDIATE;"
		    "UPDATE _run SET kept_from_ns = coalesce(g.end_ns, kept_from_ns, 0) "
		    "FROM _segment AS g WHERE g.segment_id = :id AND _run.recording_id = g.recording_id",
		    BINDINGS(BIND_INT(":id", segment_id)), err))
		return -1;
	return remove_segment(db, segment_id, err) ?: database_run(db, "COMMIT", err);
}

static bool is_disk_full(const struct retention *retention)
{
	return disk_of(database_path(retention->db)).free_bytes < retention->log_bytes;
}

/* A log that cannot grow must start again for each transaction. That means waiting for readers. */
static void restart_log_if_full(const struct retention *retention)
{
	if (is_disk_full(retention))
		sqlite3_wal_checkpoint_v2(retention->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL,
					  NULL);
}

/* Returns how many segments it deleted. */
static int delete_oldest(struct retention *retention, const struct limits *limits, bool is_loading,
			 struct error *err)
{
	sqlite3 *db = retention->db;

	for (int count = 0;; count++) {
		int64_t pages, used_pages, segment_id = 0;

		restart_log_if_full(retention);
		if (remove_emptied(retention, is_loading, err) ||
		    count_pages(db, &pages, &used_pages, err))
			return -1;
		restart_log_if_full(retention);

		bool is_too_large = (uint64_t)used_pages * DATABASE_PAGE_SIZE > limits->used_bytes;

		if ((is_too_large || limits->oldest_unix_ns) &&
		    find_oldest(db, is_too_large ? INT64_MAX : limits->oldest_unix_ns, &segment_id,
				err))
			return -1;
		if (!segment_id)
			return count;
		if (expire_segment(db, segment_id, err))
			return -1;
	}
}

/* In small steps, which the log has room for. A database from release 1 is rebuilt once. */
static int shrink_file(sqlite3 *db, uint64_t bytes, struct error *err)
{
	int64_t pages, used_pages, can_shrink, wanted = bytes / DATABASE_PAGE_SIZE;
	bool has_shrunk = false;

	for (;; has_shrunk = true) {
		if (count_pages(db, &pages, &used_pages, err) ||
		    database_number(db, "PRAGMA auto_vacuum", &can_shrink, err))
			return -1;
		if (pages <= wanted || pages == used_pages)
			break;

		AUTO_FREE char *step = xasprintf("PRAGMA incremental_vacuum(%" PRId64 ")",
						 MIN(pages - wanted, PAGES_MOVED_AT_ONCE));

		if (database_run(db, can_shrink ? step : "PRAGMA auto_vacuum = INCREMENTAL; VACUUM",
				 err))
			return -1;
	}
	if (has_shrunk)
		sqlite3_wal_checkpoint(db, NULL);
	return 0;
}

static int enforce(struct retention *retention, const struct limits *limits, bool is_loading,
		   struct error *err)
{
	int count = delete_oldest(retention, limits, is_loading, err);

	if (count >= 0 && shrink_file(retention->db, limits->file_bytes, err) == 0)
		return count;
	database_roll_back(retention->db);
	return -1;
}

static void limit_file(struct limits *limits, const struct retention *retention, uint64_t bytes)
{
	limits->file_bytes = MIN(limits->file_bytes, bytes);
	limits->used_bytes = limits->file_bytes - MIN(retention->log_bytes, limits->file_bytes / 4);
}

/* Age counts from the newest data, so that a recorder that has stopped leaves its last day. */
static int find_limits(struct retention *retention, struct limits *limits, struct error *err)
{
	sqlite3 *db = retention->db;
	int64_t newest_ns = 0;

	if (retention->age_ns &&
	    database_number(db, "SELECT max(unix_end_ns) FROM _segment", &newest_ns, err))
		return -1;
	newest_ns = MIN(newest_ns, (int64_t)clock_ns(CLOCK_REALTIME));
	*limits = (struct limits){ MAX(newest_ns - (int64_t)retention->age_ns + 1, 0), UINT64_MAX,
				   UINT64_MAX };
	if (!retention->age_ns)
		limits->oldest_unix_ns = 0;
	if (retention->bytes)
		limit_file(limits, retention,
			   retention->bytes - retention->log_bytes - SHARED_MEMORY_BYTES);
	return 0;
}

static void warn_of_disk(struct retention *retention)
{
	if (!EXCHANGE(retention->has_warned_of_disk, true))
		notice("warning: the disk of %s is full, so the oldest data is deleted to make room for new",
		       database_path(retention->db));
}

static int warn_if_undated(struct retention *retention, struct error *err)
{
	int64_t id = 0;

	if (retention->age_ns && !retention->has_warned_of_age &&
	    database_number(retention->db,
			    "SELECT recording_id FROM recordings "
			    "WHERE start_unix_ns IS NULL AND duration_ns NOT NULL",
			    &id, err))
		return -1;
	if (id)
		notice("warning: recording %" PRId64
		       " has no wall-clock time, so --keep-age does not delete it; use --keep-size, or record with perf record -k monotonic",
		       id);
	retention->has_warned_of_age |= id != 0;
	return 0;
}

int retention_apply(struct retention *retention, bool is_loading, struct error *err)
{
	sqlite3 *db = retention->db;
	bool is_full = is_disk_full(retention);
	struct limits limits;

	if (find_limits(retention, &limits, err))
		return -1;
	if (is_full)
		limit_file(&limits, retention, file_size(db));

	int count = enforce(retention, &limits, is_loading, err);

	if (count > 0 && is_full)
		warn_of_disk(retention);
	if (count >= 0 && retention->bytes && file_size(db) > retention->bytes &&
	    !EXCHANGE(retention->has_warned_of_size, true))
		notice("warning: the newest recording alone is larger than --keep-size, since its stacks and names are kept whole; raise it, or follow a folder to which cgrec --rotate writes shorter files");
	return count < 0 ? -1 : warn_if_undated(retention, err);
}

static int open_log(struct retention *retention, struct error *err)
{
	if (journal_begin(retention->db, err))
		return -1;
	journal_reserve(retention->db, retention->log_bytes);
	return 0;
}

static int fail_for_space(struct error *err)
{
	return fail(
		err,
		"the disk is full, and no old data can be deleted to make room; free some space, or put the database elsewhere with -d");
}

/* The disk has no room for SQLite's log, so the database file has to shrink first. */
static int shrink_without_log(struct retention *retention, struct error *err)
{
	sqlite3 *db = retention->db;
	struct limits limits = { .file_bytes = UINT64_MAX };
	int64_t can_shrink;

	if (database_number(db, "PRAGMA auto_vacuum", &can_shrink, err) || !can_shrink)
		return -1;
	limit_file(&limits, retention,
		   file_size(db) - MIN(retention->log_bytes, file_size(db) / 4));

	int count = journal_keep_in_memory(db, err) ?: enforce(retention, &limits, false, err);

	journal_end(db);
	return count < 0 ? -1 : open_log(retention, err);
}

int retention_start(struct retention *retention, struct error *err)
{
	uint64_t disk_bytes = disk_of(database_path(retention->db)).total_bytes;
	uint64_t bytes = MIN(retention->bytes ?: UINT64_MAX, disk_bytes);

	retention->log_bytes = MIN(MAX(bytes / 8, MIN_LOG_BYTES), MAX_LOG_BYTES);
	if (open_log(retention, err) == 0)
		return 0;
	if (err->code != ENOSPC)
		return -1;
	return shrink_without_log(retention, err) ? fail_for_space(err) : 0;
}

/* A transaction needs its room twice: on the disk for the log, and then in free pages. */
int retention_make_room(struct retention *retention, struct error *err)
{
	sqlite3 *db = retention->db;
	int64_t pages, used_pages;

	database_roll_back(db);
	restart_log_if_full(retention);
	if (count_pages(db, &pages, &used_pages, err))
		return -1;

	uint64_t size = file_size(db), used = MIN((uint64_t)used_pages * DATABASE_PAGE_SIZE, size);
	uint64_t step = MIN(retention->log_bytes, used / 4) / 2;
	struct limits limits = { .file_bytes = size - step, .used_bytes = used - 2 * step };

	if (enforce(retention, &limits, false, err) < 0)
		return err->code == ENOSPC ? fail_for_space(err) : -1;
	/* If that has not helped, deleting more would not either. */
	if (file_size(db) >= size)
		return fail_for_space(err);
	warn_of_disk(retention);
	return 0;
}
