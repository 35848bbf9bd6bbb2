/*
 * Inserts rows on a second thread, since SQLite takes as long as all the rest of a load.
 *
 * The connection belongs to that thread, except from store_flush() until the next row is added. The
 * first failure is kept and later work is dropped, so only store_flush() needs a check.
 */
#pragma once

#include "analyze/store/batch.h"

struct store;

/* The rows bound for one table. */
struct inserter {
	struct batch batch;
	/* The rest is private. */
	struct store *store;
	const char *target;
	sqlite3_stmt *statement;
	uint64_t statement_columns;
	bool replaces;
};

struct store *store_new(sqlite3 *db, struct error *err);
void store_free(struct store *store);
DEFINE_AUTO(struct store *, store_free)

/* `target` is like "events (event_key, name)". The store owns one inserter for each target. */
struct inserter *store_inserter(struct store *store, const char *target);
/* The same, but a row takes the place of an earlier one with its key. */
struct inserter *store_replacer(struct store *store, const char *target);

enum { BATCH_CELLS = 16384, BATCH_BYTES = 256 << 10 };

void inserter_submit(struct inserter *inserter);

static inline void inserter_add(struct inserter *inserter, const struct cell *row,
				size_t nr_columns)
{
	batch_add(&inserter->batch, row, nr_columns);
	if (inserter->batch.cells.len >= BATCH_CELLS || inserter->batch.bytes.len >= BATCH_BYTES)
		inserter_submit(inserter);
}

/* INSERT(events, int_cell(key), text_cell(name)) */
#define INSERT(inserter, ...)                                   \
	do {                                                    \
		const struct cell row_[] = { __VA_ARGS__ };     \
		inserter_add(inserter, row_, ARRAY_SIZE(row_)); \
	} while (0)

/* Lets a long load stop early. */
bool store_has_failed(struct store *store);

/* Waits until all rows are in. */
int store_flush(struct store *store, struct error *err);

/* Runs statements after all rows that were added so far. */
void store_run(struct store *store, const char *sql, const struct binding *bindings);

/*
 * Runs one statement, which may not see the latest rows. Returns it at its first row, until the
 * store is used again; or NULL if it has none.
 */
sqlite3_stmt *store_query(struct store *store, const char *sql, const struct binding *bindings);
