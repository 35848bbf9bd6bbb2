/* The rows of a statement on standard output: a table for people, or CSV, TSV or JSON. */
#pragma once

#include "analyze/query/parameters.h"
#include "analyze/render/layout.h"
#include "analyze/store/database.h"

enum output_format { OUTPUT_TABLE, OUTPUT_CSV, OUTPUT_TSV, OUTPUT_JSON };

enum { OUTPUT_FORMAT_KEY = 0x2000 };

#define OUTPUT_FORMAT_OPTION                                      \
	OPTION(OUTPUT_FORMAT_KEY, "format", "table|csv|tsv|json", \
	       "A table, the default, fits the terminal. The others are complete and not rounded.")

struct output {
	enum output_format format;
	const struct layout *layout; /* NULL shows every column, with its values as they are */
	uint64_t max_rows; /* 0 for all */
};

int output_parse_format(struct output *output, const char *name, struct error *err);

/*
 * A ranking has its answer at the top, which must stay in sight. So unless :limit is set, a table
 * stops where the terminal or its layout says. Sets :limit and max_rows, and returns that stop or
 * 0.
 */
uint64_t output_settle_limit(struct output *output, struct parameters *parameters);
void output_mention_stop(uint64_t stop, int64_t rows);

/* Runs the statement and prints its rows. Returns how many there were, or -1. */
int64_t output_print(const struct output *output, sqlite3_stmt *statement, struct error *err);
