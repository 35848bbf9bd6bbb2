#include "analyze/store/recording.h"

#include <inttypes.h>

#include "analyze/embedded.h"

static int find_free_keys(struct recording *recording, struct error *err)
{
	struct keys *next = &recording->next;
	const struct {
		int64_t *key;
		const char *table;
	} runs[] = {
		{ &next->event, "events" },    { &next->cgroup, "cgroups" },
		{ &next->binary, "binaries" }, { &next->counter, "counters" },
		{ &next->sample, "_sample" },  { &next->context, "_context" },
		{ &next->stack, "_stack" },    { &next->trunk, "_trunk" },
		{ &next->frame, "_frame" },    { &next->symbol, "_symbol" },
		{ &next->field, "_field" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		AUTO_FREE char *sql =
			xasprintf("SELECT ifnull(max(rowid), 0) + 1 FROM %s", runs[i].table);

		if (database_number(recording->db, sql, runs[i].key, err))
			return -1;
	}
	return database_number(
		recording->db,
		"SELECT ifnull(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'recordings'",
		&recording->id, err);
}

struct recording *recording_begin(sqlite3 *db, struct error *err)
{
	AUTO(recording_free) struct recording *recording = NEW(struct recording);

	recording->db = db;
	recording->diagnostics = NO_DIAGNOSTICS;
	if (database_run(db, "BEGIN IMMEDIATE", err) || find_free_keys(recording, err))
		return NULL;
	recording->first = recording->next;
	recording->store = store_new(db, err);
	return recording->store ? TAKE(recording) : NULL;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	store_free(recording->store);
	if (!sqlite3_get_autocommit(recording->db))
		database_roll_back(recording->db);
	diagnostics_clear(&recording->diagnostics);
	free(recording);
}

static char *digest_text(struct digest digest)
{
	return digest.low || digest.high ?
		       xasprintf("%016" PRIx64 "%016" PRIx64, digest.high, digest.low) :
		       NULL;
}

static void store_diagnostics(struct recording *recording)
{
	struct inserter *rows = store_inserter(
		recording->store, "diagnostics (recording_id, name, count, detail, affects)");

	diagnostics_for_each(tally, &recording->diagnostics)
		INSERT(rows, int_cell(recording->id), text_cell(tally->name),
		       int_cell(tally->count > INT64_MAX ? INT64_MAX : tally->count),
		       text_cell(tally->detail), text_cell(tally->affects));
}

static void store_runs(struct recording *recording)
{
	const struct keys *first = &recording->first, *next = &recording->next;
	struct inserter *rows = store_inserter(
		recording->store,
		"_run (recording_id, first_sample_id, last_sample_id, first_stack_id, last_stack_id, "
		"first_trunk_id, last_trunk_id, first_frame_id, last_frame_id)");

	INSERT(rows, int_cell(recording->id), int_cell(first->sample), int_cell(next->sample - 1),
	       int_cell(first->stack), int_cell(next->stack - 1), int_cell(first->trunk),
	       int_cell(next->trunk - 1), int_cell(first->frame), int_cell(next->frame - 1));
}

static void store_own_row(struct recording *recording, const char *file, const struct host *host,
			  const char *origin)
{
	struct inserter *rows = store_inserter(
		recording->store,
		"recordings (recording_id, file, hostname, kernel, boot_id, complete, lost_records, "
		"duration_ns, start_clock_ns, start_unix_ns, arch, cpus, hierarchy, recorder, "
		"command, fingerprint, origin, per_process)");
	bool is_timed = recording->has_started;

	/* The fingerprint follows once it is known to be new. */
	INSERT(rows, int_cell(recording->id), text_cell(file), text_cell(host->hostname),
	       text_cell(host->kernel), text_cell(host->boot_id), int_cell(recording->is_complete),
	       int_cell(recording->lost_records > INT64_MAX ? INT64_MAX : recording->lost_records),
	       int_cell_if(is_timed, recording->end_ns - recording->start_ns),
	       int_cell_if(is_timed, recording->start_ns),
	       int_cell_if(is_timed && host->reference_unix_ns, host->reference_unix_ns +
									recording->start_ns -
									host->reference_clock_ns),
	       text_cell(host->arch), key_cell(host->cpus),
	       int_cell_if(host->by_cgrec, host->hierarchy), text_cell(host->recorder),
	       text_cell(host->command), text_cell("pending"), text_cell(origin),
	       int_cell_if(host->by_cgrec, host->per_process));
}

/*
 * A twin has the same records or, where one of the two is cut short, the same beginning. A twin
 * that has less than the newcomer gives way to it, so that no sample is there twice.
 */
static int find_twin(struct recording *recording, const char *fingerprint, const char *origin,
		     int64_t *twin, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare(
		recording->db,
		"SELECT recording_id, NOT complete AND (?4 OR ?5 > (SELECT total(sample_count) "
		"FROM events AS e WHERE e.recording_id = r.recording_id)) FROM recordings AS r "
		"WHERE recording_id != ?1 "
		"AND (fingerprint = ?2 OR origin = ?3 AND NOT (complete AND ?4)) "
		"ORDER BY fingerprint = ?2 DESC",
		err);

	if (!query)
		return -1;
	sqlite3_bind_int64(query, 1, recording->id);
	sqlite3_bind_text(query, 2, fingerprint, -1, SQLITE_STATIC);
	sqlite3_bind_text(query, 3, origin, -1, SQLITE_STATIC);
	sqlite3_bind_int(query, 4, recording->is_complete);
	sqlite3_bind_int64(query, 5, recording->nr_samples);

	int status = database_step(query, err);

	*twin = status > 0 ? sqlite3_column_int64(query, 0) : 0;
	if (status <= 0 || !sqlite3_column_int(query, 1))
		return status < 0 ? -1 : 0;
	sqlite3_reset(query);
	notice("recording %" PRId64 " was an incomplete copy of this one, which takes its place",
	       *twin);
	return recording_delete(recording->db, EXCHANGE(*twin, 0), err);
}

int recording_commit(struct recording *recording, const char *file, const struct host *host,
		     int64_t *twin, struct error *err)
{
	AUTO_FREE char *fingerprint = digest_text(recording->fingerprint);
	AUTO_FREE char *origin = digest_text(recording->origin);

	store_diagnostics(recording);
	store_runs(recording);
	store_own_row(recording, file, host, origin);
	if (store_finish(recording->store, err) ||
	    find_twin(recording, fingerprint, origin, twin, err))
		return -1;
	if (*twin)
		return 0;

	AUTO_FREE char *sql = xasprintf(
		"UPDATE recordings SET fingerprint = '%s' WHERE recording_id = %" PRId64 "; COMMIT",
		fingerprint, recording->id);

	return database_run(recording->db, sql, err);
}

int recording_delete(sqlite3 *db, int64_t id, struct error *err)
{
	AUTO_FREE char *doomed = xasprintf(
		"CREATE TEMP TABLE doomed AS SELECT * FROM _run WHERE recording_id = %" PRId64, id);

	if (database_run(db, doomed, err) ||
	    database_run(db, embedded_text("schema/drop.sql"), err))
		return -1;
	return database_run(db, "DROP TABLE temp.doomed", err);
}
