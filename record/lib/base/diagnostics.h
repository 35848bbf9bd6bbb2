/*
 * The tally of everything lost, skipped or in doubt. cgrec's travels in the recording; cganalyze
 * adds its own and stores both in the table `diagnostics`.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/map.h"

/* Which results a diagnostic bears on, so that only the reports built on those mention it. */
#define AFFECTS_ALL "all"
#define AFFECTS_SAMPLES "samples"
#define AFFECTS_CGROUPS "cgroups" /* which cgroup it was, or what that is called */
#define AFFECTS_SYMBOLS "symbols" /* stacks and the names in them */
#define AFFECTS_COUNTS "counts"
#define AFFECTS_OFFCPU "offcpu"
#define AFFECTS_WAITS "waits"
#define AFFECTS_RESOURCES "resources"
#define AFFECTS_NOTHING "nothing" /* only `report health` shows it */

struct diagnostic {
	const char *name;
	char *affects;
	char *detail;
	uint64_t count;
};

struct diagnostics {
	struct map by_name; /* of struct diagnostic */
};

#define NO_DIAGNOSTICS ((struct diagnostics){ MAP_OF(struct diagnostic) })

/*
 * Adds `count`, if any, to the tally called `name` (lower_case). The first detail is kept: one
 * line that says what happened and what to do about it.
 */
void diagnose(struct diagnostics *diagnostics, const char *name, const char *affects,
	      uint64_t count, const char *detail_format, ...) PRINTF(5);

#define diagnostics_for_each(diagnostic_, diagnostics) \
	map_for_each(struct diagnostic, diagnostic_, &(diagnostics)->by_name)

void diagnostics_clear(struct diagnostics *diagnostics);
