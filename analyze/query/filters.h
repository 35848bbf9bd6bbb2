/*
 * The filters that reports and exports share. They become the one-row temporary table `filters`,
 * to which the selections give their meaning (selections.h), so a query just reads `main_samples`
 * and its like. They are also bound as :parameters.
 *
 *	SCOPED(filters_release) struct filters filters = NO_FILTERS;
 *	filters_parse(&filters, option, optarg, err);	for each is_filter_option(option)
 *	database_run(db, "BEGIN", err);			so that all queries see the same data
 *	filters_check(&filters, db, err);
 *	rows = filters_prepare(&filters, db, "SELECT ... FROM main_samples", err);
 *
 * A connection has one set of filters at a time. To change them, or to see data that was added
 * since, finalize your statements and call filters_check() or filters_apply() again.
 */
#pragma once

#include "analyze/query/parameters.h"
#include "analyze/query/time_option.h"
#include "analyze/store/database.h"
#include "base/usage.h"

struct filters {
	struct parameters
		parameters; /* those of schema/selection/filters.sql, :limit, and --param */
	struct time_window window; /* as typed; filters_check() makes :from_ns and :to_ns of it */
};

#define NO_FILTERS ((struct filters){ .parameters = NO_PARAMETERS })

enum filter_option {
	FILTER_CGROUP = 0x1000,
	FILTER_CGROUP_GLOB,
	FILTER_EVENT,
	FILTER_RECORDING,
	FILTER_FRAMES,
	FILTER_LIMIT,
	FILTER_FROM,
	FILTER_TO,
};

extern const struct option_row filter_options[];

static inline bool is_filter_option(int option)
{
	return option >= FILTER_CGROUP && option <= FILTER_TO;
}

void filters_release(struct filters *filters);

int filters_parse(struct filters *filters, int option, const char *value, struct error *err);

/*
 * Settles the filters against a database, and applies them. Refuses a recording, event or cgroup
 * that it does not have, and says which it has.
 */
int filters_check(struct filters *filters, sqlite3 *db, struct error *err);

/* The part of that which makes :from_ns and :to_ns, counted from the earliest recording's start. */
int filters_place_window(struct filters *filters, sqlite3 *db, struct error *err);

/* Makes the selections follow the parameters as they are, without any check. */
int filters_apply(const struct filters *filters, sqlite3 *db, struct error *err);

/*
 * One statement, with the parameters bound. It may create selections, which ends the connection's
 * running statements: prepare all that run side by side before you step one.
 */
sqlite3_stmt *filters_prepare(const struct filters *filters, sqlite3 *db, const char *sql,
			      struct error *err);

/* Sets *answer to a copy of the query's first value, or to NULL if there is none. */
int filters_ask(const struct filters *filters, sqlite3 *db, const char *sql, char **answer,
		struct error *err);

/* The value of a parameter as text, or NULL. */
const char *filters_text(const struct filters *filters, const char *name);

/* --limit, or 0 for all rows. */
uint64_t filters_limit(const struct filters *filters);

/* Whether they choose cgroups or a time, and so may leave only a part of a recording. */
bool filters_take_part(const struct filters *filters);
