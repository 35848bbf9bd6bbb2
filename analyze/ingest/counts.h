/* cgrec's counts. They are the most numerous rows, so several counters share one. */
#pragma once

#include "analyze/cgroups/registry.h"
#include "analyze/ingest/segment.h"

struct counts *counts_new(struct recording *recording, struct segment *segment,
			  struct registry *cgroups);
void counts_free(struct counts *counts);

/* Each fails if the note makes no sense; the rows before that point are kept. */
int counts_add_counter(struct counts *counts, const struct note *note, struct error *cause);
int counts_add(struct counts *counts, const struct note *note, struct error *cause);

/* Writes the segment's sums, and begins again. */
void counts_end_segment(struct counts *counts);
