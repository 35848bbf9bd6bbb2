#include <inttypes.h>

#include "analyze/cgroups/live.h"
#include "analyze/commands/command.h"
#include "analyze/render/output.h"
#include "base/text.h"
#include "base/usage.h"

static const struct option_row rows[] = {
	OPTION('d', "database", "DB", "Default: " DEFAULT_DATABASE ", if that exists."),
	OUTPUT_FORMAT_OPTION,
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze resolve",
	.synopsis = "[-d DB] [--format FORMAT] ID...",
	.description =
		"Prints the path of each cgroup id, and its source: handle if the cgroup was alive when "
		"asked, event if the recording named it. With a database, the ids are those of its "
		"recordings. Without one, they are this machine's. Fails if an id has no name.",
	.options = rows,
	.epilogue = "Examples:\n"
		    "  cganalyze resolve 4284 4301\n",
};

/* An id that the database leaves unnamed may still be a live cgroup of a recording's own boot. */
static const char from_database[] =
	"SELECT a.id, coalesce(g.path, iif(r.this_boot, a.path, NULL)) AS path, "
	"coalesce(g.source, iif(r.this_boot AND a.path IS NOT NULL, 'handle', NULL)) AS source, "
	"r.recording_id "
	"FROM asked AS a LEFT JOIN (SELECT recording_id, boot_id = ?1 AND hierarchy = ?2 AS this_boot "
	"FROM recordings) AS r "
	"LEFT JOIN cgroups AS g ON g.cgroup_id = a.id AND g.recording_id = r.recording_id "
	"ORDER BY a.rowid, r.recording_id";

static const char from_machine[] =
	"SELECT id, path, iif(path IS NULL, NULL, 'handle') AS source, NULL AS recording_id "
	"FROM asked ORDER BY rowid";

/* Of an id's answers in many recordings, the distinct ones; the lack of one only if it is all. */
static const char answers[] =
	"SELECT id, path, source, iif(path IS NULL, NULL, max(recording_id)) AS recording_id "
	"FROM found WHERE path IS NOT NULL OR id NOT IN (SELECT id FROM found WHERE path IS NOT NULL) "
	"GROUP BY id, path, source ORDER BY min(rowid)";

static int ask(sqlite3 *db, struct live_tree *tree, char **words, struct error *err)
{
	if (database_run(db, "CREATE TEMP TABLE asked (id INTEGER, path TEXT)", err))
		return -1;

	AUTO(sqlite3_finalize)
	sqlite3_stmt *insert = database_prepare(db, "INSERT INTO asked VALUES (?, ?)", err);

	for (; insert && *words; words++) {
		uint64_t id;

		if (!text_to_u64(*words + (**words == '#'), &id))
			return fail_usage(
				err, "'%s' is not a cgroup id; 'stat -c %%i DIRECTORY' prints one",
				*words);
		sqlite3_bind_int64(insert, 1, id);
		sqlite3_bind_text(insert, 2, tree ? live_tree_path(tree, id) : NULL, -1, free);
		if (database_step(insert, err) < 0)
			return -1;
		sqlite3_reset(insert);
	}
	return insert ? 0 : -1;
}

static int find(sqlite3 *db, const char *select, const struct live_tree *tree, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("CREATE TEMP TABLE found AS %s", select);
	AUTO(sqlite3_finalize) sqlite3_stmt *create = database_prepare(db, sql, err);

	if (!create)
		return -1;
	/* Paths from a mount of a subtree would not match those of the recordings. */
	if (tree && tree->hierarchy->root_id == ROOT_CGROUP_ID) {
		sqlite3_bind_text(create, 1, tree->hierarchy->boot_id, -1, SQLITE_STATIC);
		sqlite3_bind_int64(create, 2, tree->hierarchy->number);
	}
	return database_step(create, err);
}

static int print_answers(sqlite3 *db, const struct output *output, const char *path,
			 struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *query = database_prepare(db, answers, err);
	int64_t unnamed;

	if (!query || output_print(output, query, err) < 0 ||
	    database_number(
		    db,
		    "SELECT count(DISTINCT id) - count(DISTINCT iif(path IS NULL, NULL, id)) FROM found",
		    &unnamed, err))
		return -1;
	if (!unnamed)
		return 0;
	fflush(stdout);
	if (path)
		return fail(
			err,
			"%" PRId64
			" of the ids are not named in %s; 'cganalyze report health' may say why",
			unnamed, path);
	return fail(
		err,
		"%" PRId64
		" of the ids belong to no live cgroup on this machine; for removed ones, load a recording first",
		unnamed);
}

static int resolve(const char *path, const struct output *output, char **words, struct error *err)
{
	AUTO(live_tree_free) struct live_tree *tree = live_tree_open(err);
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;

	if (path)
		db = database_open(path, DATABASE_READ, err);
	else if (tree && sqlite3_open(":memory:", &db) != SQLITE_OK)
		return fail_sqlite(err, db);
	if (!db || ask(db, tree, words, err) ||
	    find(db, path ? from_database : from_machine, tree, err))
		return -1;
	return print_answers(db, output, path, err);
}

static int run_resolve(int argc, char **argv, struct error *err)
{
	const char *path = access(DEFAULT_DATABASE, F_OK) == 0 ? DEFAULT_DATABASE : NULL;
	struct output output = { 0 };

	for (int option; (option = option_next(&usage, argc, argv, err));) {
		switch (option) {
		case 'd':
			path = optarg;
			break;
		case OUTPUT_FORMAT_KEY:
			if (output_parse_format(&output, optarg, err))
				return -1;
			break;
		case 'h':
			usage_print(&usage);
			return 0;
		default:
			return -1;
		}
	}
	if (optind == argc)
		return fail_usage(err, "resolve needs a cgroup id; see 'cganalyze resolve --help'");
	return resolve(path, &output, argv + optind, err);
}

COMMAND(resolve, "print the paths of cgroup ids", run_resolve);
