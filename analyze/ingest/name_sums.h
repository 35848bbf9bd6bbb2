/*
 * The sums of a segment that depend on names: by sampled function, by file with unnamed frames, and
 * by how stacks end. schema/store/sum_names.sql makes the same from the rows.
 */
#pragma once

#include "analyze/ingest/events.h"
#include "analyze/ingest/stack_rows.h"

struct name_sums *name_sums_new(struct recording *recording, struct stack_rows *stacks);
void name_sums_free(struct name_sums *sums);

/* The sample waits until its stack is stored, which happens when many wait. */
void name_sums_add(struct name_sums *sums, uint32_t group, uint32_t stack, int64_t period);

/* Stores the stacks so far, and sums the samples that waited for that. */
void name_sums_catch_up(struct name_sums *sums);

/* Writes the sums, and begins again. */
void name_sums_store(struct name_sums *sums, int64_t segment_id, const group_vector *groups);
