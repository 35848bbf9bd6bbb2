/*
 * The filters that reports and exports share. They become named parameters, to which the files of
 * schema/selection/ give their meaning; a query just reads `selected_samples` and its like.
 *
 *	SCOPED(filters_release) struct filters filters = NO_FILTERS;
 *	filters_parse(&filters, option, optarg, err);	for each is_filter_option(option)
 *	filters_check(&filters, db, err);
 *	rows = filters_prepare(&filters, db, "SELECT ... FROM selected_samples", err);
 */
#pragma once

#include <getopt.h>

#include "analyze/report/moment.h"
#include "analyze/report/parameters.h"
#include "analyze/store/database.h"

struct filters {
	/* :cgroup, :cgroup_glob, :event, :recording, :limit, :from_ns, :to_ns; NULL unless given */
	struct parameters parameters;
	struct moment from, to;
	struct map staged; /* the selections that are temporary tables by now */
};

#define NO_FILTERS ((struct filters){ .parameters = NO_PARAMETERS, .staged = MAP_OF(char) })

enum filter_option {
	FILTER_CGROUP = 0x1000,
	FILTER_CGROUP_GLOB,
	FILTER_EVENT,
	FILTER_RECORDING,
	FILTER_LIMIT,
	FILTER_FROM,
	FILTER_TO,
};

/* Entries for a table of getopt_long(). */
/* clang-format off */
#define FILTER_OPTIONS \
	{ "cgroup", required_argument, NULL, FILTER_CGROUP }, \
	{ "cgroup-glob", required_argument, NULL, FILTER_CGROUP_GLOB }, \
	{ "event", required_argument, NULL, FILTER_EVENT }, \
	{ "recording", required_argument, NULL, FILTER_RECORDING }, \
	{ "limit", required_argument, NULL, FILTER_LIMIT }, \
	{ "from", required_argument, NULL, FILTER_FROM }, \
	{ "to", required_argument, NULL, FILTER_TO }
/* clang-format on */

#define FILTERS_HELP                                                                      \
	"Filters:\n"                                                                      \
	"  --cgroup PATH          this cgroup and those below it; or a name that a\n"     \
	"                         report shows: container, pod, namespace, unit, #ID\n"   \
	"  --cgroup-glob PATTERN  cgroups whose path or label matches, as in '*nginx*'\n" \
	"  --event NAME           this event\n"                                           \
	"  --recording N          this recording alone\n"                                 \
	"  --from T, --to T       from T, up to but not including T: seconds since the\n" \
	"                         start, or ISO 8601 such as 2025-03-01T04:05:06Z\n"      \
	"  --limit N              at most N rows; 0 for all\n"

static inline bool is_filter_option(int option)
{
	return option >= FILTER_CGROUP && option <= FILTER_TO;
}

void filters_release(struct filters *filters);

int filters_parse(struct filters *filters, int option, const char *value, struct error *err);

/*
 * Settles the filters against a database. Refuses a recording, event or cgroup that it does not
 * have, and says which it has.
 */
int filters_check(struct filters *filters, sqlite3 *db, struct error *err);

/* Builds the selections that `sql` needs, for all queries to come. The filters are then final. */
int filters_stage(struct filters *filters, sqlite3 *db, const char *sql, struct error *err);

/* One statement, with the selections that it names put in and the filters bound. */
sqlite3_stmt *filters_prepare(const struct filters *filters, sqlite3 *db, const char *sql,
			      struct error *err);

/* Sets *answer to a copy of the query's first value, or to NULL if there is none. */
int filters_ask(const struct filters *filters, sqlite3 *db, const char *sql, char **answer,
		struct error *err);

/* The value of a parameter as text, or NULL. */
const char *filters_text(const struct filters *filters, const char *name);

/* --limit, or 0 for all rows. */
uint64_t filters_limit(const struct filters *filters);
