#include <getopt.h>
#include <inttypes.h>

#include "analyze/command.h"
#include "analyze/store/change.h"
#include "analyze/store/recording.h"
#include "base/text.h"
#include "base/usage.h"

static const char help[] =
	"usage: cganalyze drop [-d DB] RECORDING...\n"
	"\n"
	"Removes recordings, given by id or by file, from the database: all of them or none. Later\n"
	"loads reuse the space; `cganalyze sql --write vacuum` gives it back.\n"
	"\n"
	"  -d, --database DB    default " DEFAULT_DATABASE "\n"
	"  -h, --help\n"
	"\n"
	"Examples:\n"
	"  cganalyze sql 'select recording_id, file, hostname from recordings'\n"
	"  cganalyze drop 3\n";

static const struct option long_options[] = {
	{ "database", required_argument, NULL, 'd' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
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
		return fail(
			err,
			"there is no recording %s; list them with: cganalyze sql 'select recording_id, file from recordings'",
			word);
	return 0;
}

static int drop_recordings(const char *path, char **words, int count, struct error *err)
{
	AUTO(change_free) struct change *change = change_begin(path, CHANGE_EDIT, err);
	AUTO_FREE int64_t *ids = xcalloc(count, sizeof(*ids));

	if (!change || database_run(change->db, "BEGIN IMMEDIATE", err))
		return -1;
	for (int i = 0; i < count; i++)
		if (find_recording(change->db, words[i], &ids[i], err))
			return fail_within(err, "%s", path);
	for (int i = 0; i < count; i++)
		if (recording_delete(change->db, ids[i], err))
			return fail_within(err, "%s", path);
	if (database_run(change->db, "COMMIT", err))
		return fail_within(err, "%s", path);
	for (int i = 0; i < count; i++)
		notice("dropped recording %" PRId64, ids[i]);
	return 0;
}

static int run_drop(int argc, char **argv, struct error *err)
{
	const char *path = DEFAULT_DATABASE;

	for (int option; (option = getopt_long(argc, argv, ":d:h", long_options, NULL)) != -1;) {
		if (option == 'h') {
			fputs(help, stdout);
			return 0;
		}
		if (option != 'd')
			return fail_getopt(err, option, argv, "cganalyze drop");
		path = optarg;
	}
	if (optind == argc)
		return fail_usage(
			err, "drop needs a recording's id or file; see 'cganalyze drop --help'");
	return drop_recordings(path, argv + optind, argc - optind, err);
}

COMMAND(drop, "remove recordings from a database", run_drop);
