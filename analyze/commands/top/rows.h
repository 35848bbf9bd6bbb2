/* What `top` lists: a row for each cgroup or pod, over one window of time. */
#pragma once

#include "analyze/query/slicing.h"

enum { HISTORY_STEPS = 20 };

/* In the order of the screen. Times are per second of the window, and so count CPUs or threads. */
enum figure { FIGURE_CPU, FIGURE_WAITING, FIGURE_BLOCKED, FIGURE_MEMORY, NR_FIGURES };

struct top_row {
	char *label, *culprit; /* printable; `culprit` may be empty */
	char *cgroup; /* what --cgroup takes for it; NULL if nothing does */
	double figures[NR_FIGURES]; /* NAN if not recorded */
	double history[NR_FIGURES][HISTORY_STEPS]; /* in any unit; the last is the window itself */
	double memory_limit; /* or NAN */
	bool is_idle;
};

typedef VECTOR(struct top_row) top_row_list;

/*
 * Times are since 1970, because the axis of the reports moves when old recordings are dropped. In
 * a database without a wall clock they are since its start.
 */
struct top_extent {
	struct time_span span; /* empty if nothing is recorded yet */
	int64_t interval_ns; /* of the latest counts, or 0 */
	bool has_wall_clock;
	char host[65]; /* printable */
};

int top_extent_read(struct top_extent *extent, sqlite3 *db, struct error *err);

/* Replaces the rows. `by` is a level of --by. Both calls belong in one transaction. */
int top_rows_read(top_row_list *rows, sqlite3 *db, const struct top_extent *extent,
		  struct time_span window, const char *by, struct error *err);
void top_rows_release(top_row_list *rows);
