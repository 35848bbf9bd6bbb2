#include "analyze/report/script.h"

#include "analyze/report/query.h"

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
	if (read_only && !sqlite3_stmt_readonly(statement) &&
	    query_mentions(sqlite3_sql(statement), "VACUUM"))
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

int64_t script_run(const struct script *script, const char *sql, struct error *err)
{
	int64_t total = 0;

	for (const char *next = query_start(sql); *next; next = query_start(next)) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
		const char *start = next;

		if (sqlite3_prepare_v2(script->db, start, -1, &statement, &next) != SQLITE_OK) {
			int offset = sqlite3_error_offset(script->db);

			fail_sqlite(err, script->db);
			return fail_at(script, sql,
				       start + (offset > 0 ? strnlen(start, offset) : 0), err);
		}

		int64_t rows = statement ? run_statement(script, statement, err) : 0;

		if (rows < 0)
			return fail_at(script, sql, start, err);
		total += rows;
	}
	return total;
}
