/*
 * Rows held in memory, and the virtual table through which one INSERT ... SELECT takes them all.
 * That is faster than binding values, and one statement serves any number of rows.
 */
#pragma once

#include "analyze/store/database.h"
#include "base/vector.h"

enum { MAX_BATCH_COLUMNS = 40 };

struct cell {
	uint32_t type; /* SQLITE_INTEGER, SQLITE_TEXT, SQLITE_BLOB or SQLITE_NULL */
	uint32_t size;
	union {
		int64_t integer;
		const void *bytes;
		size_t place; /* once in a batch: where its bytes are */
	};
};

static inline struct cell null_cell(void)
{
	return (struct cell){ .type = SQLITE_NULL };
}

/* Unsigned numbers are stored in two's complement. */
static inline struct cell int_cell(int64_t integer)
{
	return (struct cell){ .type = SQLITE_INTEGER, .integer = integer };
}

static inline struct cell int_cell_if(bool known, int64_t integer)
{
	return (struct cell){ .type = known ? SQLITE_INTEGER : SQLITE_NULL, .integer = integer };
}

/* For keys and other numbers of which 0 means "none". */
static inline struct cell key_cell(int64_t key)
{
	return int_cell_if(key, key);
}

static inline struct cell bytes_cell(int type, const void *bytes, size_t size)
{
	return (struct cell){ .type = type, .size = size, .bytes = bytes };
}

/* An empty text is as unknown as none. */
static inline struct cell text_cell(const char *text)
{
	return text && *text ? bytes_cell(SQLITE_TEXT, text, strlen(text)) : null_cell();
}

/* Adds integers as saturating_sum() does: it passes over NULL, and stops at the largest. */
static inline void cell_add(struct cell *sum, struct cell more)
{
	if (sum->type == SQLITE_NULL)
		*sum = more;
	else if (more.type != SQLITE_NULL &&
		 __builtin_add_overflow(sum->integer, more.integer, &sum->integer))
		sum->integer = INT64_MAX;
}

struct batch {
	size_t nr_columns;
	uint64_t used_columns; /* a bit for each that is not all NULL */
	VECTOR(struct cell) cells;
	byte_vector bytes;
};

/* Copies the row. */
static inline void batch_add(struct batch *batch, const struct cell *row, size_t nr_columns)
{
	vector_reserve(&batch->cells, nr_columns);

	struct cell *cells = batch->cells.items + batch->cells.len;
	uint64_t used = 0;

	batch->nr_columns = nr_columns;
	batch->cells.len += nr_columns;
#pragma GCC unroll 8
	for (size_t i = 0; i < nr_columns; i++) {
		/* One wide load of what was just stored in parts would stall the CPU. */
		cells[i].type = row[i].type;
		cells[i].size = row[i].size;
		cells[i].integer = row[i].integer;
		used |= (uint64_t)(row[i].type != SQLITE_NULL) << i;
		if (row[i].type == SQLITE_TEXT || row[i].type == SQLITE_BLOB) {
			cells[i].place = batch->bytes.len;
			vector_append(&batch->bytes, row[i].bytes, row[i].size);
		}
	}
	batch->used_columns |= used;
}

/* Makes `*current` readable as the table _batch, with columns c0, c1 and so on. */
int batch_table_attach(sqlite3 *db, const struct batch **current, struct error *err);
void batch_table_detach(sqlite3 *db);
