/* A point in time as a user types it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct moment {
	enum { MOMENT_UNSET, MOMENT_SINCE_START, MOMENT_UNIX } kind;
	int64_t ns;
};

/*
 * Takes seconds (12.5, or with a unit: 500ms, 2m) or ISO 8601 (2025-03-01T04:05:06.5+01:00, with
 * a space for the T if liked). Without a zone the time is local, as the standard has it.
 */
bool moment_parse(const char *text, struct moment *moment);
