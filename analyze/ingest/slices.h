/*
 * Sums a segment's samples by group, in a tree of slices. A report on any stretch of time then
 * reads a few sums at each level of the tree, and the samples of two of its leaves.
 */
#pragma once

#include "analyze/ingest/events.h"
#include "analyze/ingest/segment.h"

/* `segment` and `groups` outlive the result, and are those that samples are being added to. */
struct slices *slices_new(struct recording *recording, struct segment *segment,
			  const group_vector *groups);
void slices_free(struct slices *slices);

void slices_add(struct slices *slices, uint32_t group, struct cell time, int64_t period);

/* Ends a leaf if it is large enough. The samples added so far must have all ids below `next_id`. */
void slices_may_cut(struct slices *slices, int64_t next_id);

/* At the segment's end: writes the slices and _owner_sum, and begins again. */
void slices_store(struct slices *slices);
