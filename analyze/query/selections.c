#include "analyze/query/selections.h"

#include <strings.h>

#include "analyze/query/shortcuts/shortcuts.h"
#include "analyze/store/embedded.h"
#include "base/text.h"

#define FOLDER "schema/selection/"

/* Its text, or NULL. */
static const char *selection_named(const char *name)
{
	AUTO_FREE char *path = xasprintf(FOLDER "%s.sql", name);

	for (const struct embedded_file *file = embedded_files; file->path; file++)
		if (strcasecmp(file->path, path) == 0)
			return file->text;
	return NULL;
}

static shortcut *shortcut_of(const char *name)
{
	static const struct {
		const char *name;
		shortcut *fill;
	} shortcuts[] = {
		{ "adjacent_functions", fill_adjacent_functions },
		{ "call_nodes", fill_call_nodes },
		{ "counter_totals", fill_counter_totals },
		{ "edge_contexts", fill_edge_contexts },
		{ "edge_sums", fill_edge_sums },
		{ "framed_stacks", fill_framed_stacks },
		{ "function_totals", fill_function_totals },
		{ "line_functions", fill_line_functions },
		{ "line_series", fill_line_series },
		{ "sample_totals", fill_sample_totals },
		{ "wait_totals", fill_wait_totals },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shortcuts); i++)
		if (strcasecmp(name, shortcuts[i].name) == 0)
			return shortcuts[i].fill;
	return NULL;
}

static int create(sqlite3 *db, const char *name, selection_list *created, struct error *err)
{
	const char *selection = selection_named(name);
	shortcut *fill = shortcut_of(name);

	for (const char *rest = selection; *rest;) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
		/* A shortcut's INSERT is only prepared, which creates the selections that it reads.
		 */
		bool is_run = !fill || rest == selection;

		if (selections_prepare(db, rest, &statement, &rest, created, err) < 0 ||
		    (statement && is_run && database_step(statement, err) < 0))
			return -1;
	}
	if (fill && fill(db, err) < 0)
		return -1;
	if (created)
		vector_add(created, selection);
	return 0;
}

int selections_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest,
		       selection_list *created, struct error *err)
{
	while (sqlite3_prepare_v2(db, sql, -1, statement, rest) != SQLITE_OK) {
		const char *missing = text_after(sqlite3_errmsg(db), "no such table: ");
		/* The message is gone with the next statement. */
		AUTO_FREE char *name = xstrdup(missing ?: "");

		if (!selection_named(name))
			return fail_sqlite(err, db);
		if (create(db, name, created, err) < 0)
			return -1;
	}
	return 0;
}

/* Calls `visit` for each table and view that has the name of a selection, once all are listed. */
static int for_each_namesake(sqlite3 *db, const char *schema,
			     int (*visit)(sqlite3 *, const char *type, const char *name,
					  struct error *),
			     struct error *err)
{
	AUTO_FREE char *sql = xasprintf(
		"SELECT name, type = 'view' FROM %s.sqlite_schema WHERE name = tbl_name", schema);
	AUTO(sqlite3_finalize) sqlite3_stmt *rows = database_prepare(db, sql, err);
	SCOPED(map_clear) struct map is_view = MAP_OF(bool);
	int more = -1;

	while (rows && (more = database_step(rows, err)) > 0) {
		const char *name = column_text(rows, 0);

		if (selection_named(name))
			*(bool *)map_get(&is_view, name, strlen(name), NULL) =
				sqlite3_column_int(rows, 1);
	}
	map_for_each(bool, entry, &is_view)
		if (more < 0 || visit(db, *entry ? "VIEW" : "TABLE", map_key(&is_view, entry), err))
			return -1;
	return more;
}

static int drop(sqlite3 *db, const char *type, const char *name, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("DROP %s temp.%s", type, name);

	return database_run(db, sql, err);
}

/* SQLite would never miss a selection that has the name of a user's own table. */
static int hide(sqlite3 *db, const char *type, const char *name, struct error *err)
{
	(void)type;
	if (sqlite3_table_column_metadata(db, "temp", name, NULL, NULL, NULL, NULL, NULL, NULL) ==
	    SQLITE_OK)
		return 0;
	return create(db, name, NULL, err);
}

int selections_warn_of_namesakes(sqlite3 *db, const char *sql, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = database_prepare_with(
		db,
		"SELECT name FROM main.sqlite_schema WHERE name = tbl_name "
		"AND lower(:sql || ' ') GLOB '*[^a-z0-9_.]' || lower(name) || '[^a-z0-9_]*'",
		BINDINGS(BIND_TEXT(":sql", sql)), err);
	int more = -1;

	while (rows && (more = database_step(rows, err)) > 0)
		if (selection_named(column_text(rows, 0)))
			notice("warning: in a report, '%s' is one of cganalyze's selections; write main.%s for your own table",
			       column_text(rows, 0), column_text(rows, 0));
	return more;
}

char *selections_filters_sql(sqlite3 *db, const struct parameters *parameters, struct error *err)
{
	AUTO_FREE char *sql = xstrdup(selection_named("filters"));
	AUTO(sqlite3_finalize) sqlite3_stmt *columns = NULL;

	if (database_run(db, sql, err) < 0 ||
	    !(columns = database_prepare(db, "SELECT * FROM temp.filters", err)))
		return NULL;
	for (int i = 0; i < sqlite3_column_count(columns); i++) {
		const char *name = sqlite3_column_name(columns, i);
		const struct parameter *value = parameters_find(parameters, name);

		if (!value)
			continue;

		AUTO_FREE char *before = sql;
		AUTO_FREE char *literal = parameter_literal(value);

		/* When this is part of a saved report, the command line has the last word. */
		sql = xasprintf("%sUPDATE filters SET \"%s\" = coalesce(\"%s\", %s);\n", before,
				name, name, literal);
	}
	return TAKE(sql);
}

int selections_reset(sqlite3 *db, const struct parameters *parameters, struct error *err)
{
	/* Joins look rows of temporary tables up at random, so keep up to 64 MiB in memory. */
	if (database_run(db, "PRAGMA temp.cache_size = -65536", err) < 0 ||
	    for_each_namesake(db, "temp", drop, err) < 0)
		return -1;

	AUTO_FREE char *sql = selections_filters_sql(db, parameters, err);

	if (!sql || database_run(db, sql, err) < 0)
		return -1;
	return for_each_namesake(db, "main", hide, err);
}
