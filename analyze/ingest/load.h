/* The whole way from files to committed rows, for one recording after another. */
#pragma once

#include "analyze/ingest/ingest.h"

struct load_options {
	struct ingest_options ingest;
	bool is_strict; /* damage is a failure */
	bool is_quiet;
};

struct loader {
	sqlite3 *db;
	const struct load_options *options;
	struct carry_over carried;
	/* Whether the last failure was the file's fault, and not the database's. */
	bool is_file_at_fault;
	/* The rest is private. */
	struct symbol_files *files;
	struct diagnostics skipped; /* while there is no recording to tell it in */
};

/* Nothing else may change our tables while it lives. `options` outlives it. */
struct loader *loader_new(sqlite3 *db, const struct load_options *options, struct error *err);
void loader_free(struct loader *loader);
DEFINE_AUTO(struct loader *, loader_free)

/* In one transaction. Says on standard error what was loaded, and what is in doubt. */
int loader_load(struct loader *loader, const char *path, struct error *err);

/* Warns that a file is left out, and adds that to the latest recording's diagnostics. */
int loader_skip(struct loader *loader, const struct error *cause, struct error *err);

/* The steps of loader_load(), for a caller that commits in between. */
struct load {
	struct loader *loader;
	struct recording *recording;
	struct ingest *ingest;
	const char *file; /* for the table `recordings`; at first the source's path */
	int64_t twin; /* after the last load_store(): as for recording_finish() */
	struct metadata metadata;
};

/* For `replaced_id`, see recording_begin(). */
struct load *load_begin(struct loader *loader, const struct source *source, int64_t replaced_id,
			struct error *err);
/* Rolls back what was not committed. */
void load_free(struct load *load);
DEFINE_AUTO(struct load *, load_free)

/* As ingest_read(). */
enum read_status load_read(struct load *load, struct error *err);

/* Makes the transaction ready for recording_commit(). */
int load_store(struct load *load, bool is_last, struct error *err);

/* One line of warning for each diagnostic that affects results. */
void diagnostic_warn(const struct diagnostic *diagnostic, const char *file);
