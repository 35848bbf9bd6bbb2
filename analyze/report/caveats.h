/* What the reader of a result should know, said on standard error. */
#pragma once

#include "analyze/report/filters.h"

/*
 * Mentions the diagnostics of the selected recordings that bear on everything or on one of
 * `affects`: words of base/diagnostics.h, such as AFFECTS_SAMPLES " " AFFECTS_CGROUPS. The
 * parameter :source, if set, says whose they are.
 */
int caveats_print(const struct filters *filters, sqlite3 *db, const char *affects,
		  struct error *err);

/* For a result built on `main_events`: names the other events, unless --event has chosen. */
int caveats_print_other_events(const struct filters *filters, sqlite3 *db, struct error *err);

/* For a table whose samples are all 0, since --event names an event that was only counted. */
int caveats_print_unsampled_event(const struct filters *filters, sqlite3 *db, struct error *err);
