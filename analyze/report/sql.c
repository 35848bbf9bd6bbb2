/* cganalyze sql: runs the user's own statements. */
#include <getopt.h>

#include "analyze/command.h"
#include "analyze/report/prompt.h"
#include "analyze/report/query.h"
#include "base/text.h"
#include "base/usage.h"

static const char help[] =
	"usage: cganalyze sql [QUERY | -f FILE] [-d DB] [OPTIONS]\n\n"
	"Runs SQL on the database. Without a query it reads standard input, and on a\n"
	"terminal gives a prompt. The query .schema explains the tables and views.\n\n"
	"  -d, --database DB      default " DEFAULT_DATABASE "\n"
	"  -f, --file FILE        read the statements from FILE\n"
	"  --param NAME=VALUE     the value of :NAME in the query\n"
	"  --write                allow changes; without it no file is written\n" OUTPUT_HELP
	"\nExamples:\n"
	"  cganalyze sql 'select cgroup_label, count(*) from samples group by cgroup_key'\n"
	"  cganalyze sql 'select * from cgroups where pod = :pod' --param pod=api-7d9c\n"
	"  cganalyze sql '.schema samples'\n";

/* A failure undoes the statements before it, unless they have their own idea of transactions. */
static int run_atomically(struct script *script, const char *sql, struct error *err)
{
	static const char *const words[] = { "BEGIN",  "COMMIT", "ROLLBACK", "VACUUM",
					     "ATTACH", "DETACH", "PRAGMA" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (query_mentions(sql, words[i]))
			return prompt_execute(script, sql, err);
	if (database_run(script->db, "BEGIN", err) < 0 || prompt_execute(script, sql, err) < 0)
		return -1;
	return database_run(script->db, "COMMIT", err);
}

static int run_input(struct script *script, const char *query, struct error *err)
{
	if (query)
		return run_atomically(script, query, err);
	if (!script->file && isatty(STDIN_FILENO))
		return prompt_run(script, err);

	AUTO_FREE char *text = query_read(script->file ?: "-", err);

	return text ? run_atomically(script, text, err) : -1;
}

/* A query that opens with a comment would be taken for an option. */
static void skip_opening_comments(char **words)
{
	for (; *words; words++)
		if (text_after(*words, "--") && strcspn(*words, " \r\n") < strcspn(*words, "=") &&
		    strchr(*words, '\n'))
			*words += query_start(*words) - *words;
}

static int run_sql(int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{ "database", required_argument, NULL, 'd' },
		{ "file", required_argument, NULL, 'f' },
		{ "param", required_argument, NULL, 'p' },
		{ "write", no_argument, NULL, 'w' },
		{ "format", required_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	SCOPED(parameters_release) struct parameters parameters = NO_PARAMETERS;
	struct script script = { .parameters = &parameters, .needs_parameters = true };
	enum database_access access = DATABASE_READ;
	const char *path = DEFAULT_DATABASE;

	skip_opening_comments(argv);
	for (int option; (option = getopt_long(argc, argv, ":d:f:h", options, NULL)) != -1;) {
		switch (option) {
		case 'd':
			path = optarg;
			break;
		case 'f':
			script.file = optarg;
			break;
		case 'w':
			access = DATABASE_WRITE;
			break;
		case 'p':
			if (parameters_parse(&parameters, optarg, err) < 0)
				return -1;
			break;
		case 'F':
			if (output_parse_format(&script.output, optarg, err) < 0)
				return -1;
			break;
		case 'h':
			fputs(help, stdout);
			return 0;
		default:
			return fail_getopt(err, option, argv, "cganalyze sql");
		}
	}
	if (argc - optind > (script.file ? 0 : 1))
		return fail_usage(
			err, "give one query, in quotes, or -f FILE; see 'cganalyze sql --help'");

	AUTO(sqlite3_close_v2) sqlite3 *db = database_open(path, access, err);

	script.db = db;
	if (!db || run_input(&script, argv[optind], err) < 0)
		return -1;
	if (access == DATABASE_WRITE && !sqlite3_get_autocommit(db))
		return fail(err, "a transaction was left without COMMIT; its changes are undone");
	return 0;
}

COMMAND(sql, "run SQL on the database, or open a prompt", run_sql);
