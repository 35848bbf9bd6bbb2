#include "analyze/store/batch.h"

struct batch_table {
	sqlite3_vtab base;
	const struct batch **current;
};

struct batch_cursor {
	sqlite3_vtab_cursor base;
	const struct cell *row, *end;
	size_t nr_columns;
	const char *bytes;
};

static int connect_table(sqlite3 *db, void *current, int argc, const char *const *argv,
			 sqlite3_vtab **out, char **message)
{
	struct batch_table *table = NEW(struct batch_table);
	AUTO_FREE char *columns = xstrdup("c0");

	(void)argc, (void)argv, (void)message;
	table->current = current;
	*out = &table->base;
	for (int i = 1; i < MAX_BATCH_COLUMNS; i++)
		free(EXCHANGE(columns, xasprintf("%s, c%d", columns, i)));

	AUTO_FREE char *sql = xasprintf("CREATE TABLE x(%s)", columns);

	return sqlite3_declare_vtab(db, sql);
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
	(void)table, (void)plan;
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
	(void)table;
	*out = &NEW(struct batch_cursor)->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	free(cursor);
	return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
		      sqlite3_value **argv)
{
	struct batch_cursor *cursor = container_of(base, struct batch_cursor, base);
	const struct batch *batch = *container_of(base->pVtab, struct batch_table, base)->current;

	(void)plan, (void)plan_text, (void)argc, (void)argv;
	cursor->row = batch->cells.items;
	cursor->end = batch->cells.items + batch->cells.len;
	cursor->nr_columns = batch->nr_columns;
	cursor->bytes = batch->bytes.items ?: "";
	return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct batch_cursor *cursor = container_of(base, struct batch_cursor, base);

	cursor->row += cursor->nr_columns;
	return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	const struct batch_cursor *cursor = container_of(base, struct batch_cursor, base);

	return cursor->row == cursor->end;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	const struct batch_cursor *cursor = container_of(base, struct batch_cursor, base);
	const struct cell *cell = &cursor->row[column];

	if (cell->type == SQLITE_INTEGER)
		sqlite3_result_int64(result, cell->integer);
	else if (cell->type == SQLITE_TEXT)
		sqlite3_result_text(result, cursor->bytes + cell->place, cell->size, SQLITE_STATIC);
	else if (cell->type == SQLITE_BLOB)
		sqlite3_result_blob(result, cursor->bytes + cell->place, cell->size, SQLITE_STATIC);
	return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	const struct batch_cursor *cursor = container_of(base, struct batch_cursor, base);

	*rowid = cursor->end - cursor->row;
	return SQLITE_OK;
}

static const sqlite3_module batch_module = {
	.xConnect = connect_table,
	.xDisconnect = disconnect_table,
	.xBestIndex = plan_scan,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = start_scan,
	.xNext = next_row,
	.xEof = is_at_end,
	.xColumn = give_column,
	.xRowid = give_rowid,
};

int batch_table_attach(sqlite3 *db, const struct batch **current, struct error *err)
{
	if (sqlite3_create_module(db, "_batch", &batch_module, current) != SQLITE_OK)
		return fail_sqlite(err, db);
	return 0;
}

void batch_table_detach(sqlite3 *db)
{
	sqlite3_create_module(db, "_batch", NULL, NULL);
}
