/* Loads and sums the notes whose rows store/row_kinds.c describes column by column. */
#pragma once

#include "analyze/cgroups/registry.h"
#include "analyze/ingest/segment.h"
#include "analyze/store/row_kinds.h"

struct measures *measures_new(struct recording *recording, struct segment *segment,
			      struct registry *cgroups);
void measures_free(struct measures *measures);

/* Fails if the note makes no sense; the rows before that point are kept. */
int measures_add(struct measures *measures, const struct note *note, struct error *cause);

/* Writes the segment's sums, and begins again. */
void measures_end_segment(struct measures *measures);
