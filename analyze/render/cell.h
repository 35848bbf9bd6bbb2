/* One value of a row as text. All results are safe for a terminal, and the caller frees them. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Nothing rounded; a blob in hex. */
char *cell_exact(sqlite3_stmt *row, int column);

/*
 * A number for people, by what its column's name ends in: _ns, _bytes, percent, _per_second,
 * _id. A period_sum, a value or a rate is a time if `in_ns`, which the row's unit says.
 */
char *cell_rounded(sqlite3_stmt *row, int column, bool in_ns);

/* Finite numbers, or a JSON array of numbers, drawn to the scale of the largest. */
char *cell_sparkline_of(const double *values, size_t count);
char *cell_sparkline(const char *series);

/* The times above a sparkline, in the seconds that --from and --to take. */
char *cell_ruler(double start_ns, double step_ns, size_t width);

/* The same by the local clock, given the time of its start. NULL if the steps are too short. */
char *cell_clock_ruler(int64_t start_unix_ns, double step_ns, size_t width);

/* The local date and time, with the zone. */
char *cell_clock(int64_t unix_ns);

/*
 * What stands for a function without a name: postgres+0x4a10 or, if `function_start` is NULL,
 * [postgres]. The file may be NULL too.
 */
char *cell_unnamed(const char *file, const uint64_t *function_start);

/* As wide as `width` at 100. */
char *cell_bar(double percent, size_t width);

/* In columns of a terminal. */
size_t cell_width(const char *text);

/* At most `width` wide, with an ellipsis in place of its middle. */
char *cell_shortened(const char *text, size_t width);

/* The length in bytes of the longest beginning that is at most `width` wide. */
size_t cell_fitting(const char *text, size_t width);
