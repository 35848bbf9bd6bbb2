/* Reads one recording, and gives its rows to the store. */
#pragma once

#include "analyze/cgroups/resolver.h"
#include "analyze/symbols/symbols.h"
#include "perfdata/reader.h"

struct ingest_options {
	enum live_mode live;
	struct symbols_options symbols;
	bool with_inlines;
};

/* All arguments outlive the result. The caller releases `metadata`, whether this fails or not. */
struct ingest *ingest_new(const struct source *source, const struct ingest_options *options,
			  struct symbol_files *files, struct recording *recording,
			  struct metadata *metadata, struct error *err);
void ingest_free(struct ingest *ingest);

/* Takes the next few records. Damage is no failure; see recording->is_complete. */
enum read_status ingest_read(struct ingest *ingest, struct error *err);

struct ingest_progress {
	uint64_t bytes, total_bytes; /* the total is 0 for a pipe */
	int64_t segment_id;
	uint64_t nr_namings; /* how often the recording's cgroups were named and stored */
	uint64_t settled_ns; /* how far the recorder has said that the file is whole, or 0 */
};

struct ingest_progress ingest_progress(const struct ingest *ingest);

/* See reader_stop_waiting(). */
void ingest_stop_waiting(struct ingest *ingest);

/* Gives the store the rows so far. After READ_END, `is_last` adds what only the end can tell. */
int ingest_store(struct ingest *ingest, bool is_last, struct error *err);

/*
 * The id of the database's recording with the same contents, or 0. It is much faster than a load.
 * A file that cannot be read has none.
 */
int ingest_find_twin(sqlite3 *db, const struct source *source, int64_t *twin, struct error *err);
