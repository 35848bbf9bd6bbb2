#include "analyze/query/inspection.h"

#include "base/text.h"

DEFINE_AUTO(char *, sqlite3_free)

void inspection_release(struct inspection *inspection)
{
	map_clear(&inspection->parameters);
	map_clear(&inspection->presets);
	map_clear(&inspection->tables);
	vector_release(&inspection->text);
}

bool inspection_takes(const struct inspection *inspection, const char *parameter)
{
	return map_find(&inspection->parameters, parameter, strlen(parameter));
}

bool inspection_sets(const struct inspection *inspection, const char *filter)
{
	return map_find(&inspection->presets, filter, strlen(filter));
}

bool inspection_reads(const struct inspection *inspection, const char *table)
{
	return map_find(&inspection->tables, table, strlen(table));
}

/* An authorizer that allows everything. SQLite calls it for each column that a statement uses. */
static int note_use(void *context, int action, const char *table, const char *column,
		    const char *schema, const char *view)
{
	struct inspection *inspection = context;

	(void)schema;
	if (view)
		map_intern(&inspection->tables, view);
	if (action == SQLITE_READ)
		map_intern(&inspection->tables, table);
	if (action == SQLITE_READ && text_equal(table, "filters"))
		map_intern(&inspection->parameters, column);
	if (action == SQLITE_UPDATE && text_equal(table, "filters"))
		map_intern(&inspection->presets, column);
	return SQLITE_OK;
}

static void add_text(struct inspection *inspection, const char *text)
{
	vector_append(&inspection->text, text, strlen(text));
}

static void add_statement(struct inspection *inspection, sqlite3_stmt *statement,
			  const struct parameters *parameters)
{
	for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
		if (sqlite3_bind_parameter_name(statement, i))
			map_intern(&inspection->parameters,
				   sqlite3_bind_parameter_name(statement, i) + 1);
	parameters_bind(parameters, statement);

	AUTO(sqlite3_free) char *text = sqlite3_expanded_sql(statement);

	if (!text)
		out_of_memory();
	add_text(inspection, text);
}

/* Runs the statements that write, since a later one may read what they create. */
static bool prepare_all(struct inspection *inspection, sqlite3 *db, const char *sql,
			const struct parameters *parameters, bool *has_written)
{
	struct error ignored;

	for (const char *first = sql; *sql;) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
		SCOPED(vector_release) selection_list created = { 0 };
		const char *start = sql;
		int status = selections_prepare(db, start, &statement, &sql, &created, &ignored);

		vector_for_each(selection, &created) {
			add_text(inspection, *selection);
			add_text(inspection, "\n");
		}
		if (!statement) {
			add_text(inspection, start);
			return status == 0;
		}
		add_statement(inspection, statement, parameters);
		if (sqlite3_stmt_readonly(statement))
			continue;
		/* If a report begins by setting a filter, its selections are good for the real run.
		 */
		*has_written |= start != first || !inspection->presets.len;
		if (database_step(statement, &ignored) < 0) {
			add_text(inspection, sql);
			return false;
		}
	}
	return true;
}

int inspection_make(struct inspection *inspection, sqlite3 *db, const char *sql,
		    const struct parameters *parameters, struct error *err)
{
	bool has_written = false;

	if (database_run(db, "SAVEPOINT inspection", err) < 0)
		return -1;
	sqlite3_set_authorizer(db, note_use, inspection);
	inspection->is_whole = prepare_all(inspection, db, sql, parameters, &has_written);
	sqlite3_set_authorizer(db, NULL, NULL);
	vector_add(&inspection->text, '\0');
	/* A full disk ends the transaction, and the savepoint with it. */
	if (sqlite3_get_autocommit(db))
		return 0;
	/* After a failure, a selection may be half filled. */
	if ((has_written || !inspection->is_whole) &&
	    database_run(db, "ROLLBACK TO inspection", err) < 0)
		return -1;
	return database_run(db, "RELEASE inspection", err);
}
