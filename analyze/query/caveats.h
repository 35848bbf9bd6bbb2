/* What the reader of a result should know, said on standard error in at most three lines. */
#pragma once

#include "analyze/query/filters.h"

/* A word for `affects`: the result rests on whole stacks, so mention it if many stop short. */
#define CAVEAT_STACKS "stacks"
/* Another: the result claims to be complete, so mention OOM kills and what was not recorded. */
#define CAVEAT_WHY "why"

struct caveats {
	struct map names; /* from a line to the name by which a summary lists it, a char * */
};

#define NO_CAVEATS ((struct caveats){ MAP_OF(char *) })

void caveats_release(struct caveats *caveats);

/*
 * Adds what bears on the selected data, and on everything or on one of `affects`: words of
 * base/diagnostics.h, such as AFFECTS_SAMPLES " " AFFECTS_CGROUPS. The parameter :source, if set,
 * says whose data it is.
 */
int caveats_gather(struct caveats *caveats, const struct filters *filters, sqlite3 *db,
		   const char *affects, struct error *err);
void caveats_say(const struct caveats *caveats);

/* Both of those, for a result from one database. */
int caveats_print(const struct filters *filters, sqlite3 *db, const char *affects,
		  struct error *err);

/* For a result built on `main_events`: names the other events, unless --event has chosen. */
int caveats_print_other_events(const struct filters *filters, sqlite3 *db, struct error *err);

/* For a table whose samples are all 0, since --event names an event that was only counted. */
int caveats_print_unsampled_event(const struct filters *filters, sqlite3 *db, struct error *err);
