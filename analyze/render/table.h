/*
 * A table that fits the terminal. Rows are kept as text until table_flush() has seen how wide they
 * are. A table without a layout settles that on its first rows, and so streams.
 */
#pragma once

#include "analyze/render/layout.h"
#include "analyze/store/database.h"

struct table;

struct table *table_new(sqlite3_stmt *statement, const struct layout *layout);
void table_free(struct table *table);
DEFINE_AUTO(struct table *, table_free)

void table_add(struct table *table, sqlite3_stmt *row);
void table_flush(struct table *table);
