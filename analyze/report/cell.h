/* One value of a row as text. All results are safe for a terminal, and the caller frees them. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

/* Nothing rounded; a blob in hex. */
char *cell_exact(sqlite3_stmt *row, int column);

/*
 * A number for people, by what its column's name ends in: _ns, percent, _per_second, _id. A
 * period_sum, a value or a rate is a time if `in_ns`, which the row's unit says.
 */
char *cell_rounded(sqlite3_stmt *row, int column, bool in_ns);

/* A JSON array of numbers, drawn to the scale of its largest. */
char *cell_sparkline(const char *series);

/* The times above a sparkline, in the seconds that --from and --to take. */
char *cell_ruler(double start_ns, double step_ns, size_t width);

/* What stands for a function without a name: its file, which may be NULL, in brackets. */
char *cell_unnamed(const char *file);

/* As wide as `width` at 100. */
char *cell_bar(double percent, size_t width);

/* In columns of a terminal. */
size_t cell_width(const char *text);

/* At most `width` wide, with an ellipsis in place of its middle. */
char *cell_shortened(const char *text, size_t width);

/* The length in bytes of the longest beginning that is at most `width` wide. */
size_t cell_fitting(const char *text, size_t width);
