/*
 * ClickHouse's format Native: blocks of rows, stored column by column. Each block names its columns
 * and their types, so the server refuses a stream that does not fit its table, or that ends inside
 * a block, where a row of text that is cut short would pass for a whole one.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct native_column {
	const char *name, *type;
};

struct native_writer *native_new(FILE *out, const struct native_column *columns, size_t count);
void native_free(struct native_writer *writer);
DEFINE_AUTO(struct native_writer *, native_free)

/* A row gives each column one value, in the table's order. `size` is the type's, in bytes. */
void native_number(struct native_writer *writer, uint64_t value, size_t size);
void native_text(struct native_writer *writer, const char *text);
void native_texts(struct native_writer *writer, const char *const *texts, size_t count);
void native_end_row(struct native_writer *writer);

/* Writes the rows that have not yet filled a block. Errors are left in the stream. */
void native_flush(struct native_writer *writer);
