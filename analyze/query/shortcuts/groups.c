/* The shortcuts that are one GROUP BY, done in a hash map. */
#include "analyze/query/shortcuts/rows.h"
#include "analyze/query/shortcuts/shortcuts.h"
#include "base/map.h"

enum { MAX_COLUMNS = 8 };

/* All zeros is a NULL. */
struct cell {
	int64_t type; /* SQLITE_INTEGER or SQLITE_TEXT */
	union {
		int64_t integer;
		const char *text; /* interned, so equal texts are equal cells */
	};
};

/* A row has `nr_keys` key columns, then `nr_least` that keep their minimum, and then sums. */
struct groups {
	int nr_keys, nr_least;
	struct map cells; /* from the key's cells to those of the other columns */
	struct map texts;
};

static void groups_release(struct groups *groups)
{
	map_clear(&groups->cells);
	map_clear(&groups->texts);
}

static struct cell key_cell(struct groups *groups, sqlite3_value *value)
{
	struct cell cell = { 0 };

	switch (sqlite3_value_type(value)) {
	case SQLITE_NULL:
		break;
	case SQLITE_INTEGER:
		cell = (struct cell){ SQLITE_INTEGER, .integer = sqlite3_value_int64(value) };
		break;
	default:
		cell.type = SQLITE_TEXT;
		cell.text =
			map_intern(&groups->texts, (const char *)sqlite3_value_text(value) ?: "");
	}
	return cell;
}

static void add_row(sqlite3_context *call, int count, sqlite3_value **values)
{
	struct groups *groups = sqlite3_user_data(call);
	struct cell key[MAX_COLUMNS];

	for (int i = 0; i < groups->nr_keys; i++)
		key[i] = key_cell(groups, values[i]);

	struct cell *cell = map_get(&groups->cells, key, groups->nr_keys * sizeof(*key), NULL);

	for (int i = groups->nr_keys; i < count; i++, cell++) {
		if (sqlite3_value_type(values[i]) == SQLITE_NULL)
			continue;

		int64_t value = sqlite3_value_int64(values[i]);

		if (i >= groups->nr_keys + groups->nr_least) {
			if (__builtin_add_overflow(cell->integer, value, &cell->integer))
				sqlite3_result_error(call, "integer overflow", -1);
		} else if (!cell->type || value < cell->integer) {
			cell->integer = value;
		}
		cell->type = SQLITE_INTEGER;
	}
}

static void bind_cells(sqlite3_stmt *insert, int first, const struct cell *cells, int count)
{
	for (int i = 0; i < count; i++) {
		if (cells[i].type == SQLITE_INTEGER)
			sqlite3_bind_int64(insert, first + i, cells[i].integer);
		else
			sqlite3_bind_text(insert, first + i, cells[i].text, -1, SQLITE_STATIC);
	}
}

/* Groups SELECT `columns` FROM `source`, and runs `insert_sql` with each group's columns. */
static int group(sqlite3 *db, const char *columns, const char *source, int nr_keys, int nr_least,
		 const char *insert_sql, struct error *err)
{
	SCOPED(groups_release)
	struct groups groups = { nr_keys, nr_least, .texts = MAP_OF(char) };
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = database_prepare(db, insert_sql, err);

	if (!insert)
		return -1;

	int nr_others = sqlite3_bind_parameter_count(insert) - nr_keys;

	groups.cells.value_size = nr_others * sizeof(struct cell);
	if (rows_aggregate(db, columns, source, add_row, &groups, err) < 0)
		return -1;
	map_for_each(struct cell, others, &groups.cells) {
		bind_cells(insert, 1, map_key(&groups.cells, others), nr_keys);
		bind_cells(insert, 1 + nr_keys, others, nr_others);
		if (database_step(insert, err) < 0)
			return -1;
		sqlite3_reset(insert);
	}
	return 0;
}

int fill_counter_totals(sqlite3 *db, struct error *err)
{
	return group(
		db,
		"owner_key, event, method, is_spare, counter_key, value, enabled_ns, running_ns",
		"counter_sums CROSS JOIN selected_counters USING (counter_key)", 4, 1,
		"INSERT INTO counter_totals VALUES (?1, ?5, ?6, ?7, ?8)", err);
}

int fill_wait_totals(sqlite3 *db, struct error *err)
{
	return group(db, "owner_key, cause, other_key, other_comm, wait_ns", "wait_sums", 4, 0,
		     "INSERT INTO wait_totals VALUES (?, ?, ?, ?, ?)", err);
}
