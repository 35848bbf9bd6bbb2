/* One recording on its way into a database: its transaction, its keys, and its clock. */
#pragma once

#include "analyze/store/store.h"
#include "base/diagnostics.h"
#include "perfdata/host.h"

/* Each recording takes one run of keys from each table, after those already there. */
struct keys {
	int64_t event, cgroup, binary, counter, sample, context, stack, trunk, frame, symbol, field;
};

struct recording {
	int64_t id;
	struct keys first, next;
	struct store *store;
	struct diagnostics diagnostics;

	/* On the file's own clock. */
	bool has_started;
	uint64_t start_ns, end_ns;

	uint64_t nr_samples, nr_cgroups, lost_records;
	bool is_complete;
	struct digest fingerprint, origin; /* as in the table `recordings`; no origin is zeros */

	sqlite3 *db;
};

struct recording *recording_begin(sqlite3 *db, struct error *err);

/* Rolls back unless it was committed. */
void recording_free(struct recording *recording);
DEFINE_AUTO(struct recording *, recording_free)

/* Makes a time relative to the start, which the first call sets, and moves the end up to it. */
static inline int64_t recording_time(struct recording *recording, uint64_t clock_ns)
{
	if (!recording->has_started) {
		recording->has_started = true;
		recording->start_ns = clock_ns;
	}
	if (clock_ns > recording->end_ns)
		recording->end_ns = clock_ns;
	return clock_ns - recording->start_ns;
}

/*
 * Writes the recording's own row and its diagnostics, and commits. If the database has this
 * recording already, commits nothing and sets `twin` to its id there; else to 0.
 */
int recording_commit(struct recording *recording, const char *file, const struct host *host,
		     int64_t *twin, struct error *err);

/* Removes every row of a recording, within the caller's transaction. */
int recording_delete(sqlite3 *db, int64_t id, struct error *err);

/* Sums of periods stop at SQLite's largest integer rather than wrap. */
static inline void add_saturating(int64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = INT64_MAX;
}
