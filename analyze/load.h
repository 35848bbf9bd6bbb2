/* The whole load path for one recording: read it, name what it holds, and commit it. */
#pragma once

#include "analyze/ingest/ingest.h"

struct load_options {
	struct ingest_options ingest;
	bool is_strict; /* damage is a failure */
	bool is_quiet;
};

/* In one transaction. Says on standard error what was loaded, and what is in doubt. */
int load_recording(sqlite3 *db, const char *path, const struct load_options *options,
		   struct error *err);
