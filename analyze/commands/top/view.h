/* What `top` shows, and how keys change that. */
#pragma once

#include "analyze/commands/top/detail.h"

enum { SORT_BY_NAME = NR_FIGURES, MAX_FILTER = 128 };

struct view {
	struct top_extent extent;
	top_row_list rows;
	struct detail detail;
	const char *source; /* where the data comes from, for the title */

	struct time_span window;
	int64_t width_ns; /* of the window; 0 until the user sets it */
	bool is_paused; /* otherwise the window follows the end of the data */
	size_t level; /* for view_level() */
	int sort; /* an enum figure, or SORT_BY_NAME */
	char filter[MAX_FILTER];
	bool is_typing, shows_help;
	char *chosen; /* the label under the cursor; NULL keeps it on the first row */
	char *opened, *opened_label; /* the cgroup whose details are shown, or NULL */

	VECTOR(const struct top_row *) shown; /* the rows, filtered and sorted */
	size_t cursor, first_visible; /* in `shown` */
};

void view_release(struct view *view);

/* As --by names it. */
const char *view_level(const struct view *view);

/* Puts the window where it belongs in the extent. */
void view_place_window(struct view *view);
/* After the rows, the filter or the order have changed. */
void view_arrange(struct view *view);

enum view_need { NEEDS_NOTHING, NEEDS_DATA, NEEDS_END };

enum view_need view_take_key(struct view *view, int key);
