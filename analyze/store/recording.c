#include "analyze/store/recording.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analyze/store/blocks.h"
#include "analyze/store/journal.h"
#include "analyze/store/removal.h"

static int find_free_keys(struct recording *recording, struct error *err)
{
	struct keys *next = &recording->next;
	const struct {
		int64_t *key;
		const char *table;
	} runs[] = {
		{ &next->event, "events" },	{ &next->cgroup, "cgroups" },
		{ &next->owner, "_owner" },	{ &next->binary, "binaries" },
		{ &next->counter, "counters" }, { &next->sample, "_sample" },
		{ &next->context, "_context" }, { &next->task, "_task" },
		{ &next->field, "_field" },	{ &next->segment, "_segment" },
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

static int remove_earlier_attempt(struct recording *recording, int64_t id, struct error *err)
{
	dictionary_close(recording->dictionary);
	recording->has_committed_rows = true;
	if (remove_recording(recording->db, id, err))
		return -1;
	return database_run_with(
		recording->db,
		"UPDATE sqlite_sequence SET seq = seq - 1 WHERE name = 'recordings' AND seq = :id",
		BINDINGS(BIND_INT(":id", id)), err);
}

struct recording *recording_begin(sqlite3 *db, struct carry_over *carried, const struct host *host,
				  int64_t replaced_id, struct error *err)
{
	AUTO(recording_free) struct recording *recording = NEW(struct recording);

	recording->db = db;
	recording->carried = carried;
	recording->dictionary = &carried->dictionary;
	recording->host = host;
	recording->is_in_transaction = true;
	recording->diagnostics = NO_DIAGNOSTICS;
	if (journal_begin(db, err) || database_run(db, "BEGIN IMMEDIATE", err) ||
	    (replaced_id && remove_earlier_attempt(recording, replaced_id, err)) ||
	    find_free_keys(recording, err) ||
	    dictionary_begin(recording->dictionary, db, recording->id, err))
		return NULL;
	recording->first = recording->next;
	recording->blocked_segments = recording->next.segment;
	recording->store = TAKE(carried->store) ?: store_new(db, err);
	return recording->store ? TAKE(recording) : NULL;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	if (recording->is_finished)
		recording->carried->store = TAKE(recording->store);
	store_free(recording->store);
	if (!sqlite3_get_autocommit(recording->db))
		database_roll_back(recording->db);
	if (!recording->is_finished)
		dictionary_close(recording->dictionary);
	diagnostics_clear(&recording->diagnostics);
	free(recording->id_space);
	free(recording);
}

struct cell recording_unix_cell(const struct recording *recording, int64_t time_ns)
{
	const struct host *host = recording->host;

	return int_cell_if(recording->has_started && host->reference_unix_ns,
			   host->reference_unix_ns + recording->start_ns -
				   host->reference_clock_ns + time_ns);
}

static bool knows_boot(const struct host *host)
{
	return host->by_cgrec && host->boot_id && *host->boot_id;
}

const char *recording_id_space(struct recording *recording)
{
	const struct host *host = recording->host;

	if (!recording->id_space)
		recording->id_space = knows_boot(host) ? xasprintf("%s/%" PRIu32, host->boot_id,
								   host->hierarchy) :
							 xasprintf("%" PRId64, recording->id);
	return recording->id_space;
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

	store_query(recording->store, "DELETE FROM diagnostics WHERE recording_id = :id",
		    BINDINGS(BIND_INT(":id", recording->id)));
	diagnostics_for_each(tally, &recording->diagnostics)
		INSERT(rows, int_cell(recording->id), text_cell(tally->name),
		       int_cell(MIN(tally->count, INT64_MAX)), text_cell(tally->detail),
		       text_cell(tally->affects));
}

/* kept_from_ns stays: `follow` may have deleted the start of an open recording. */
static void store_run_row(struct recording *recording, bool is_open)
{
	const struct keys *first = &recording->first, *next = &recording->next;

	store_run(recording->store,
		  "REPLACE INTO _run VALUES (:id, :id_space, :dictionary_id, :is_open,"
		  "  :first_sample, :last_sample, :first_task, :last_task,"
		  "  (SELECT kept_from_ns FROM _run WHERE recording_id = :id))",
		  BINDINGS(BIND_INT(":id", recording->id),
			   BIND_TEXT(":id_space", recording_id_space(recording)),
			   BIND_INT(":dictionary_id", recording->dictionary->id),
			   BIND_INT(":is_open", is_open), BIND_INT(":first_sample", first->sample),
			   BIND_INT(":last_sample", next->sample - 1),
			   BIND_INT(":first_task", first->task),
			   BIND_INT(":last_task", next->task - 1)));
}

static void store_own_row(struct recording *recording, const char *file)
{
	const struct host *host = recording->host;
	struct inserter *rows = store_replacer(
		recording->store,
		"recordings (recording_id, file, hostname, kernel, boot_id, complete, lost_records, "
		"duration_ns, start_clock_ns, start_unix_ns, arch, cpus, hierarchy, recorder, "
		"command, fingerprint, origin, per_process)");
	/* The fingerprint follows once it is known to be new. */
	AUTO_FREE char *fingerprint = xasprintf("unfinished-%" PRId64, recording->id);
	AUTO_FREE char *origin = digest_text(recording->origin);
	bool is_timed = recording->has_started;

	INSERT(rows, int_cell(recording->id), text_cell(file), text_cell(host->hostname),
	       text_cell(host->kernel), text_cell(host->boot_id), int_cell(recording->is_complete),
	       int_cell(MIN(recording->lost_records, INT64_MAX)),
	       int_cell_if(is_timed, recording->end_ns - recording->start_ns),
	       int_cell_if(is_timed, recording->start_ns), recording_unix_cell(recording, 0),
	       text_cell(host->arch), key_cell(host->cpus),
	       int_cell_if(host->by_cgrec, host->hierarchy), text_cell(host->recorder),
	       text_cell(host->command), text_cell(fingerprint), text_cell(origin),
	       int_cell_if(host->by_cgrec, host->per_process));
}

static int store_rows(struct recording *recording, const char *file, bool is_open,
		      struct error *err)
{
	store_diagnostics(recording);
	store_run_row(recording, is_open);
	store_own_row(recording, file);
	dictionary_store_usage(recording->dictionary, recording->store, recording->id);
	return store_flush(recording->store, err);
}

/* Only the recordings of one boot share their owners, and so can be summed together. */
static int build_blocks(struct recording *recording, struct error *err)
{
	if (!knows_boot(recording->host) || recording->blocked_segments == recording->next.segment)
		return 0;
	if (blocks_build(recording->db, recording_id_space(recording), err) ||
	    database_number(recording->db, "SELECT ifnull(max(rowid), 0) + 1 FROM _segment",
			    &recording->next.segment, err))
		return -1;
	recording->blocked_segments = recording->next.segment;
	return 0;
}

int recording_store(struct recording *recording, const char *file, struct error *err)
{
	return store_rows(recording, file, true, err) ?: build_blocks(recording, err);
}

int recording_commit(struct recording *recording, struct error *err)
{
	if (database_run(recording->db, "COMMIT", err))
		return -1;
	recording->is_in_transaction = false;
	recording->has_committed_rows = true;
	recording->is_finished = recording->is_last_transaction;
	return 0;
}

int recording_find(sqlite3 *db, struct digest origin, const struct digest *fingerprint, int64_t *id,
		   struct error *err)
{
	AUTO_FREE char *origin_text = digest_text(origin);
	AUTO_FREE char *fingerprint_text = fingerprint ? digest_text(*fingerprint) : NULL;

	return database_number_with(db,
				    "SELECT recording_id FROM recordings WHERE origin = :origin "
				    "AND complete AND :fingerprint IN (fingerprint, '')",
				    BINDINGS(BIND_TEXT(":origin", origin_text),
					     BIND_TEXT(":fingerprint", fingerprint_text)),
				    id, err);
}

int recording_diagnose(sqlite3 *db, int64_t id, const struct diagnostic *diagnostic,
		       struct error *err)
{
	return database_run_with(
		db,
		"UPDATE diagnostics SET count = count + :count WHERE recording_id = :id AND name = :name;"
		"INSERT INTO diagnostics SELECT :id, :name, :count, :detail, :affects WHERE NOT changes()",
		BINDINGS(BIND_INT(":id", id), BIND_TEXT(":name", diagnostic->name),
			 BIND_INT(":count", diagnostic->count),
			 BIND_TEXT(":detail", diagnostic->detail),
			 BIND_TEXT(":affects", diagnostic->affects)),
		err);
}

/*
 * A twin has the same records or, where one of the two is cut short, the same beginning. A twin
 * that has less than the newcomer gives way to it, so that no sample is there twice.
 */
static int find_twin(struct recording *recording, const char *fingerprint, int64_t *twin,
		     struct error *err)
{
	AUTO_FREE char *origin = digest_text(recording->origin);
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare_with(
		recording->db,
		"SELECT recording_id, NOT complete AND (:complete OR :duration_ns > duration_ns OR :samples > ("
		"  SELECT total(sample_count) FROM events AS e WHERE e.recording_id = r.recording_id)) "
		"FROM recordings AS r WHERE recording_id != :id "
		"AND (fingerprint = :fingerprint OR origin = :origin AND NOT (complete AND :complete)) "
		"ORDER BY fingerprint = :fingerprint DESC",
		BINDINGS(BIND_INT(":id", recording->id), BIND_TEXT(":fingerprint", fingerprint),
			 BIND_TEXT(":origin", origin),
			 BIND_INT(":complete", recording->is_complete),
			 BIND_INT(":duration_ns", recording->end_ns - recording->start_ns),
			 BIND_INT(":samples", recording->nr_samples)),
		err);
	int status = query ? database_step(query, err) : -1;

	*twin = status > 0 ? sqlite3_column_int64(query, 0) : 0;
	if (status <= 0 || !sqlite3_column_int(query, 1))
		return status < 0 ? -1 : 0;
	sqlite3_reset(query);
	notice("recording %" PRId64 " was an incomplete copy of this one, which takes its place",
	       *twin);
	dictionary_close(recording->dictionary);
	return remove_recording(recording->db, EXCHANGE(*twin, 0), err);
}

int recording_finish(struct recording *recording, const char *file, int64_t *twin,
		     struct error *err)
{
	AUTO_FREE char *fingerprint = digest_text(recording->fingerprint);
	sqlite3 *db = recording->db;

	if (store_rows(recording, file, false, err) || find_twin(recording, fingerprint, twin, err))
		return -1;
	if (*twin)
		return recording->has_committed_rows ? remove_recording(db, recording->id, err) :
						       database_run(db, "ROLLBACK; BEGIN", err);
	recording->is_last_transaction = true;
	if (build_blocks(recording, err))
		return -1;
	return database_run_with(
		db, "UPDATE recordings SET fingerprint = :fingerprint WHERE recording_id = :id",
		BINDINGS(BIND_INT(":id", recording->id), BIND_TEXT(":fingerprint", fingerprint)),
		err);
}
