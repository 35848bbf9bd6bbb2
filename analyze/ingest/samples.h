/* Decodes sample records, in time order, into the rows that `perf script` would count. */
#pragma once

#include "analyze/ingest/chains.h"
#include "analyze/ingest/sleeps.h"
#include "analyze/ingest/trace_samples.h"

/* perf gives its summed off-CPU samples times from here on, so that they sort last. */
#define FIRST_MADE_UP_TIME 0xffffffff00000000ULL

struct samples *samples_new(struct recording *recording, const struct metadata *metadata,
			    struct tasks *tasks, struct code_map *code, struct chains *chains,
			    struct trace_samples *traces, struct sleeps *sleeps);
void samples_free(struct samples *samples);

/* Fails if the record makes no sense; nothing is then stored. */
int samples_add(struct samples *samples, struct record *record, struct error *cause);
