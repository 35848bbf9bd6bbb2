#include <errno.h>
#include <inttypes.h>

#include "analyze/commands/command.h"
#include "analyze/store/change.h"
#include "analyze/store/journal.h"
#include "analyze/store/removal.h"
#include "base/text.h"
#include "base/usage.h"

static const struct option_row rows[] = {
	DATABASE_OPTION,
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze drop",
	.synopsis = "[-d DB] RECORDING...",
	.description =
		"Removes recordings, given by id or by file, from the database: all of them or none. "
		"Later loads reuse the space; 'cganalyze sql --write vacuum' gives it back.",
	.options = rows,
	.epilogue = "Examples:\n"
		    "  cganalyze report recordings\n"
		    "  cganalyze drop 3\n",
};

/* A number is always an id, so that repeating a command cannot drop a file of that name. */
static int find_recording(sqlite3 *db, const char *word, int64_t *id, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare(
		db,
		"SELECT count(*), min(recording_id), group_concat(recording_id, ', ') "
		"FROM recordings WHERE recording_id = ?1 OR file = ?2",
		err);
	uint64_t number;

	if (!query)
		return -1;
	if (text_to_u64(word, &number))
		sqlite3_bind_int64(query, 1, number);
	else
		sqlite3_bind_text(query, 2, word, -1, SQLITE_STATIC);
	if (database_step(query, err) < 0)
		return -1;
	*id = sqlite3_column_int64(query, 1);
	if (sqlite3_column_int(query, 0) > 1)
		return fail(err, "recordings %s were all loaded from %s; give an id",
			    column_text(query, 2), word);
	if (!*id)
		return fail(err,
			    "there is no recording %s; 'cganalyze report recordings' lists them",
			    word);
	return 0;
}

static int remove_all(sqlite3 *db, const int64_t *ids, int count, const char *last_step,
		      struct error *err)
{
	if (database_run(db, "BEGIN IMMEDIATE", err))
		return -1;
	for (int i = 0; i < count; i++)
		if (remove_recording(db, ids[i], err))
			return -1;
	return database_run(db, last_step, err);
}

static int drop_all(sqlite3 *db, const int64_t *ids, int count, struct error *err)
{
	if (journal_begin(db, err) == 0 && remove_all(db, ids, count, "COMMIT", err) == 0)
		return 0;
	if (err->code != ENOSPC || journal_keep_in_memory(db, err))
		return -1;
	return remove_all(db, ids, count, "PRAGMA incremental_vacuum; COMMIT", err);
}

static int drop_recordings(const char *path, char **words, int count, struct error *err)
{
	AUTO(change_free) struct change *change = change_begin(path, CHANGE_EDIT, err);
	AUTO_FREE int64_t *ids = xcalloc(count, sizeof(*ids));

	if (!change)
		return -1;
	for (int i = 0; i < count; i++)
		if (find_recording(change->db, words[i], &ids[i], err))
			return fail_within(err, "%s", path);
	if (drop_all(change->db, ids, count, err))
		return fail_within(err, "%s", path);
	for (int i = 0; i < count; i++)
		notice("dropped recording %" PRId64, ids[i]);
	return 0;
}

static int run_drop(int argc, char **argv, struct error *err)
{
	const char *path = DEFAULT_DATABASE;

	for (int option; (option = option_next(&usage, argc, argv, err));) {
		if (option == 'h') {
			usage_print(&usage);
			return 0;
		}
		if (option != 'd')
			return -1;
		path = optarg;
	}
	if (optind == argc)
		return fail_usage(
			err, "drop needs a recording's id or file; see 'cganalyze drop --help'");
	return drop_recordings(path, argv + optind, argc - optind, err);
}

COMMAND(drop, "remove recordings from a database", run_drop);
