/* cganalyze sql: runs the user's own statements. */
#include "analyze/commands/command.h"
#include "analyze/commands/default_database.h"
#include "analyze/commands/sql/prompt.h"
#include "analyze/query/functions.h"
#include "analyze/query/sql_text.h"
#include "base/text.h"
#include "base/usage.h"

enum { OPT_PARAM = OPTION_FIRST_KEY, OPT_WRITE };

static const struct option_row rows[] = {
	DATABASE_TO_READ_OPTION,
	OPTION('f', "file", "FILE", "Read the statements from FILE."),
	OPTION(OPT_PARAM, "param", "NAME=VALUE", "The value of :NAME in the query."),
	OPTION(OPT_WRITE, "write", NULL, "Allow changes. Without it, no file is written."),
	OUTPUT_FORMAT_OPTION,
	{ 0 },
};

static const struct usage usage = {
	.command = "cganalyze sql",
	.synopsis = "[QUERY | -f FILE] [-d DB] [OPTIONS]",
	.description =
		"Runs SQL on the database. Without a query it reads standard input, or gives a prompt on "
		"a terminal. The query .schema explains the tables and views.",
	.options = rows,
	.epilogue =
		"Examples:\n"
		"  cganalyze sql 'select cgroup_label, count(*) from samples group by cgroup_uid'\n"
		"  cganalyze sql 'select * from cgroups where pod = :pod' --param pod=api-7d9c\n"
		"  cganalyze sql '.schema samples'\n",
};

static int run_input(struct script *script, const char *query, struct error *err)
{
	if (!query && !script->file && isatty(STDIN_FILENO))
		return prompt_run(script, err);
	script->is_atomic = true;
	if (query)
		return prompt_execute(script, query, err);

	AUTO_FREE char *text = sql_text_read(script->file ?: "-", err);

	return text ? prompt_execute(script, text, err) : -1;
}

/* A query that opens with a comment would be taken for an option. */
static void skip_opening_comments(char **words)
{
	for (; *words; words++)
		if (text_after(*words, "--") && strcspn(*words, " \r\n") < strcspn(*words, "=") &&
		    strchr(*words, '\n'))
			*words += sql_text_start(*words) - *words;
}

static int run_sql(int argc, char **argv, struct error *err)
{
	SCOPED(parameters_release) struct parameters parameters = NO_PARAMETERS;
	struct script script = { .parameters = &parameters, .needs_parameters = true };
	enum database_access access = DATABASE_READ;
	const char *path = NULL;

	skip_opening_comments(argv);
	for (int option; (option = option_next(&usage, argc, argv, err));) {
		switch (option) {
		case 'd':
			path = optarg;
			break;
		case 'f':
			script.file = optarg;
			break;
		case OPT_WRITE:
			access = DATABASE_WRITE;
			break;
		case OPT_PARAM:
			if (parameters_parse(&parameters, optarg, err) < 0)
				return -1;
			break;
		case OUTPUT_FORMAT_KEY:
			if (output_parse_format(&script.output, optarg, err) < 0)
				return -1;
			break;
		case 'h':
			usage_print(&usage);
			return 0;
		default:
			return -1;
		}
	}
	if (argc - optind > (script.file ? 0 : 1))
		return fail_usage(
			err, "give one query, in quotes, or -f FILE; see 'cganalyze sql --help'");

	if (!path)
		path = access == DATABASE_WRITE ? DEFAULT_DATABASE : database_to_read();

	AUTO(sqlite3_close_v2) sqlite3 *db = database_open(path, access, err);

	script.db = db;
	if (!db || functions_add(db, err) < 0 || run_input(&script, argv[optind], err) < 0)
		return -1;
	if (access == DATABASE_WRITE && !sqlite3_get_autocommit(db))
		return fail(err, "a transaction was left without COMMIT; its changes are undone");
	return 0;
}

COMMAND(sql, "run SQL on the database, or open a prompt", run_sql);
