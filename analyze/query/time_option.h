/* Points in time as users type them after --from and --to, and their places in recorded data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define TIME_OPTION_HELP                                                               \
	"a time since the start (90, 2m), a time before the end (-5m), a time of day " \
	"(03:00), ISO 8601 (2025-03-01T04:05:06Z), or the stamp in a rotated file's name"

enum time_kind {
	TIME_UNSET,
	TIME_SINCE_START,
	TIME_BEFORE_END,
	TIME_OF_DAY, /* local, unless it has a zone */
	TIME_UNIX,
};

struct time_option {
	enum time_kind kind;
	int64_t ns; /* for TIME_OF_DAY, since midnight */
	bool has_zone;
	int32_t zone_seconds; /* east of UTC */
};

/* From one time up to, but not including, another. All zeros is all the time there is. */
struct time_window {
	struct time_option from, to;
};

int time_option_parse(const char *text, struct time_option *time, struct error *err);

/* FROM..TO, of which one may be left out. */
int time_window_parse(const char *text, struct time_window *window, struct error *err);

static inline bool time_window_is_set(const struct time_window *window)
{
	return window->from.kind || window->to.kind;
}

/* Whether it can be placed only in data that has a wall-clock time. */
static inline bool time_window_needs_wall_clock(const struct time_window *window)
{
	return window->from.kind >= TIME_OF_DAY || window->to.kind >= TIME_OF_DAY;
}

/*
 * Places the window in data that begins at `start_unix_ns` and lasts `duration_ns`. The results
 * count from that beginning. An end that is not set is INT64_MIN or INT64_MAX. Fails if the window
 * ends before it begins.
 */
int time_window_place(const struct time_window *window, int64_t start_unix_ns, int64_t duration_ns,
		      int64_t *from_ns, int64_t *to_ns, struct error *err);
