/* Runs the unwinder of record/lib/unwind on samples that hold the user's registers. */
#pragma once

#include "analyze/ingest/code.h"
#include "unwind/walk.h"

struct unwinder *unwinder_new(struct code_map *code, struct diagnostics *diagnostics);
void unwinder_free(struct unwinder *unwinder);

/*
 * For a sample with a copy of its stack: appends the user part of its chain, with the ending.
 * A stack that ends early is counted in the diagnostics.
 */
void unwinder_append_chain(struct unwinder *unwinder, const struct sample *sample,
			   const struct space *space, chain_vector *chain);

/* For one with only a link register, and this user ip: as walk_leaf_caller(). */
uint64_t unwinder_leaf_caller(struct unwinder *unwinder, const struct sample *sample,
			      const struct space *space, uint64_t ip);
