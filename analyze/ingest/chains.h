/*
 * Completes a sample's call chain, and hands the sample to the queue. The user's half of a chain
 * may have to be unwound from a copy of the stack, or may come later in a record of its own.
 */
#pragma once

#include "analyze/ingest/sample_queue.h"
#include "perfdata/sample.h"

struct chains *chains_new(struct recording *recording, struct code_map *code,
			  struct sample_queue *queue);
void chains_free(struct chains *chains);

/* `raw` has the chain as the file has it. */
void chains_add(struct chains *chains, const struct perf_event_attr *attr,
		const struct sample *sample, bool swap, struct raw_stack raw,
		struct sample_rows rows);

/* A RECORD_CALLCHAIN_DEFERRED. The caller checks `body`. */
void chains_add_deferred(struct chains *chains, uint32_t tid, struct cursor *body);

/* Samples that still wait keep the frames that they have. */
void chains_finish(struct chains *chains);
