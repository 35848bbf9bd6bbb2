/* One recording on its way into a database: its transactions, its keys, and its clock. */
#pragma once

#include "analyze/store/dictionary.h"
#include "base/diagnostics.h"
#include "perfdata/host.h"

/* Each recording takes one run of keys from each table, after those already there. */
struct keys {
	int64_t event, cgroup, owner, binary, counter, sample, context, task, field, segment;
};

/* What one recording leaves for the next. All zeros is nothing. */
struct carry_over {
	struct dictionary dictionary;
	struct store *store; /* with its thread, buffers and prepared statements */
};

struct recording {
	int64_t id;
	struct keys first, next;
	struct store *store;
	struct dictionary *dictionary;
	const struct host *host; /* a pipe fills it in as it goes */
	struct diagnostics diagnostics;

	/* On the file's own clock. */
	bool has_started;
	uint64_t start_ns, end_ns;

	uint64_t nr_samples, nr_cgroups, lost_records;
	bool is_complete;
	struct digest fingerprint, origin; /* as in the table `recordings`; no origin is zeros */

	sqlite3 *db;
	enum { BOOT_UNASKED, BOOT_NEW, BOOT_KNOWN } boot; /* whether _owner has its id_space */
	/* The rest is private. */
	struct carry_over *carried;
	char *id_space;
	bool has_committed_rows; /* so that a rollback does not remove it */
	bool is_in_transaction, is_last_transaction, is_finished;
	int64_t blocked_segments; /* next.segment when blocks were last built */
};

/*
 * Begins a transaction. `carried` and `host` outlive the result. `replaced_id` is 0, or an
 * earlier attempt at the same file. That is removed, and passes its id on if it was the latest.
 */
struct recording *recording_begin(sqlite3 *db, struct carry_over *carried, const struct host *host,
				  int64_t replaced_id, struct error *err);

/* Rolls back what was not committed. */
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

/* For a time that is not to move the start or the end. NULL for 0. */
static inline struct cell recording_time_cell(const struct recording *recording, uint64_t clock_ns)
{
	return int_cell_if(clock_ns && recording->has_started, clock_ns - recording->start_ns);
}

/* A time of the recording on the wall clock; NULL if it has none. */
struct cell recording_unix_cell(const struct recording *recording, int64_t time_ns);

/* As in _run. It stays what it is at the first call. */
const char *recording_id_space(struct recording *recording);

/* Puts what there is so far into the transaction, so that a commit shows it to readers. */
int recording_store(struct recording *recording, const char *file, struct error *err);

/*
 * The same for the whole recording. If the database has it already, keeps nothing and sets `twin`
 * to its id there; else to 0.
 */
int recording_finish(struct recording *recording, const char *file, int64_t *twin,
		     struct error *err);

/* After either of those. */
int recording_commit(struct recording *recording, struct error *err);

/* Before more rows are added. Until then, users can write to their own tables. */
static inline void recording_resume(struct recording *recording)
{
	if (!EXCHANGE(recording->is_in_transaction, true))
		store_run(recording->store, "BEGIN IMMEDIATE", NULL);
}

/* The id of a complete recording with this origin and, unless it is NULL, fingerprint; or 0. */
int recording_find(sqlite3 *db, struct digest origin, const struct digest *fingerprint, int64_t *id,
		   struct error *err);

/* Adds to the diagnostics of a recording that is in the database. */
int recording_diagnose(sqlite3 *db, int64_t id, const struct diagnostic *diagnostic,
		       struct error *err);

/* Sums of periods stop at SQLite's largest integer rather than wrap. */
static inline void add_saturating(int64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = INT64_MAX;
}
