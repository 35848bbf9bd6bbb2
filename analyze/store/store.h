/*
 * Inserts rows on a second thread, since SQLite takes as long as all the rest of a load.
 *
 * The connection belongs to that thread from store_new() to store_finish(). The first failure is
 * kept and later rows are dropped, so adding a row needs no check.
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
	uint32_t statement_columns;
};

struct store *store_new(sqlite3 *db, struct error *err);
void store_free(struct store *store);
DEFINE_AUTO(struct store *, store_free)

/* `target` is a literal such as "events (event_key, name)". The store owns the result. */
struct inserter *store_inserter(struct store *store, const char *target);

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
int store_finish(struct store *store, struct error *err);
