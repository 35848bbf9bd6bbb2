#include "analyze/commands/sql/script.h"

#include "analyze/query/selections.h"
#include "analyze/query/sql_text.h"

static int fail_read_only(struct error *err)
{
	return fail(err, "this would write to a file, which only 'cganalyze sql --write' may do");
}

static int check_parameters(const struct script *script, sqlite3_stmt *statement, struct error *err)
{
	for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
		const char *name = sqlite3_bind_parameter_name(statement, i);

		if (!name)
			return fail(
				err,
				"a parameter needs a name: write :NAME, and give --param NAME=VALUE");
		if (!parameters_find(script->parameters, name + 1))
			return fail(err, "%s has no value: give --param %s=VALUE", name, name + 1);
	}
	return 0;
}

static int64_t run_statement(const struct script *script, sqlite3_stmt *statement,
			     struct error *err)
{
	bool read_only = sqlite3_db_readonly(script->db, "main");

	/* An attached file is as read-only as the first, but VACUUM INTO opens one regardless. */
	if (read_only && sql_text_begins_with(sqlite3_sql(statement), "VACUUM"))
		return fail_read_only(err);
	if (script->needs_parameters && check_parameters(script, statement, err) < 0)
		return -1;
	parameters_bind(script->parameters, statement);

	int64_t rows = output_print(&script->output, statement, err);

	if (rows < 0 && read_only && sqlite3_errcode(script->db) == SQLITE_READONLY)
		return fail_read_only(err);
	return rows;
}

static int fail_at(const struct script *script, const char *sql, const char *place,
		   struct error *err)
{
	size_t line = 1;

	if (!script->file)
		return -1;
	for (; sql < place; sql++)
		line += *sql == '\n';
	return fail_within(err, "%s:%zu", script->file, line);
}

/* These fail or have no effect inside a transaction, or begin and end one themselves. */
static bool needs_autocommit(const char *sql)
{
	static const char *const keywords[] = { "BEGIN",  "COMMIT", "END",    "ROLLBACK",
						"VACUUM", "ATTACH", "DETACH", "PRAGMA" };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (sql_text_begins_with(sql, keywords[i]))
			return true;
	return false;
}

static int prepare(const struct script *script, const char *sql, sqlite3_stmt **statement,
		   const char **rest, struct error *err)
{
	if (script->has_selections)
		return selections_prepare(script->db, sql, statement, rest, NULL, err);
	if (sqlite3_prepare_v2(script->db, sql, -1, statement, rest) != SQLITE_OK)
		return fail_sqlite(err, script->db);
	return 0;
}

int64_t script_run(const struct script *script, const char *sql, struct error *err)
{
	bool in_transaction = script->is_atomic;
	int64_t total = 0;

	if (in_transaction && database_run(script->db, "BEGIN", err) < 0)
		return -1;
	for (const char *next = sql_text_start(sql); *next; next = sql_text_start(next)) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
		const char *start = next;

		if (needs_autocommit(start) && EXCHANGE(in_transaction, false) &&
		    database_run(script->db, "COMMIT", err) < 0)
			return -1;
		if (prepare(script, start, &statement, &next, err) < 0) {
			int offset = sqlite3_error_offset(script->db);

			return fail_at(script, sql,
				       start + (offset > 0 ? strnlen(start, offset) : 0), err);
		}

		int64_t rows = statement ? run_statement(script, statement, err) : 0;

		if (rows < 0)
			return fail_at(script, sql, start, err);
		total += rows;
	}
	return in_transaction && database_run(script->db, "COMMIT", err) < 0 ? -1 : total;
}
