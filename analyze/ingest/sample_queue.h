/*
 * Gathers samples so that their stacks are looked up many at a time: one by one, each look-up would
 * wait for memory.
 */
#pragma once

#include "analyze/ingest/sample_table.h"

/* The rows that one record gives: several under leader sampling. */
struct sample_rows {
	struct sample_row *items;
	size_t len;
};

struct sample_queue *sample_queue_new(struct stack_table *stacks, struct sample_table *table);
void sample_queue_free(struct sample_queue *queue);

/* Copies the chain and the rows, and shares the space. */
void sample_queue_add(struct sample_queue *queue, const struct raw_stack *raw,
		      struct sample_rows rows);

/* Due at the end, and before the kernel's mappings change. */
void sample_queue_flush(struct sample_queue *queue);
