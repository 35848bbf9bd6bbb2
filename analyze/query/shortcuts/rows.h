/* Reading and writing many rows of integers, at the least cost that SQLite allows. */
#pragma once

#include "analyze/query/id_set.h"
#include "analyze/query/weight.h"
#include "analyze/store/database.h"

typedef void sql_function(sqlite3_context *call, int count, sqlite3_value **arguments);

/* Calls `step`, with `data` as its user data, for each row of SELECT `columns` FROM `source`. */
int rows_aggregate(sqlite3 *db, const char *columns, const char *source, sql_function *step,
		   void *data, struct error *err);

/* A NULL is read as 0. */
typedef void row_taker(void *taker, const int64_t *values);

/* The same for rows of integers. */
int rows_scan(sqlite3 *db, const char *columns, const char *source, row_taker *take, void *taker,
	      struct error *err);

/* Adds the one `column` of each row of `source` to a set. */
int rows_scan_ids(sqlite3 *db, const char *column, const char *source, struct id_set *ids,
		  struct error *err);

/* Gives a copy of the value of --frames, or NULL. */
int rows_frames_option(sqlite3 *db, char **kind, struct error *err);

/* The values that rows_scan_samples() gives. */
enum {
	SAMPLE_OWNER,
	SAMPLE_BUCKET,
	SAMPLE_STACK,
	SAMPLE_COUNT,
	SAMPLE_PERIOD,
	SAMPLE_CONTEXT,
	SAMPLE_RECORDING,
	NR_SAMPLE_VALUES
};

static inline struct weight weight_of_sample(const int64_t *values)
{
	return (struct weight){ values[SAMPLE_COUNT], values[SAMPLE_PERIOD] };
}

/* Calls `take` for each row of main_rows whose row of main_ranges meets the `condition`. */
int rows_scan_samples(sqlite3 *db, const char *condition, row_taker *take, void *taker,
		      struct error *err);

/* Runs an INSERT with these values as its first parameters. */
#define ROWS_INSERT(insert, err, ...)                         \
	rows_insert(insert, (const int64_t[]){ __VA_ARGS__ }, \
		    sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t), err)

int rows_insert(sqlite3_stmt *insert, const int64_t *values, int count, struct error *err);
