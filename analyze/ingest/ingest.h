/* Reads one recording to its end, and gives all its rows to the store. */
#pragma once

#include "analyze/cgroups/resolver.h"
#include "analyze/symbols/symbols.h"
#include "perfdata/metadata.h"

struct ingest_options {
	enum live_mode live;
	const char *symfs, *kallsyms;
	bool with_inlines;
};

/*
 * Leaves the commit to the caller, who also releases `metadata`, whether this fails or not.
 * Damage is no failure; see recording->is_complete.
 */
int ingest(const char *path, const struct ingest_options *options, struct recording *recording,
	   struct metadata *metadata, struct error *err);
