#include "analyze/ingest/sample_queue.h"

struct sample_queue {
	struct stack_table *stacks;
	struct sample_table *table;

	size_t len;
	struct raw_stack raws[STACKS_AT_ONCE];
	size_t nr_rows[STACKS_AT_ONCE];
	VECTOR(uint64_t) chains; /* back to back */
	VECTOR(struct sample_row) rows;
};

struct sample_queue *sample_queue_new(struct stack_table *stacks, struct sample_table *table)
{
	struct sample_queue *queue = NEW(struct sample_queue);

	queue->stacks = stacks;
	queue->table = table;
	vector_reserve(&queue->chains, 1); /* so that even an empty chain has an address */
	return queue;
}

static void empty(struct sample_queue *queue)
{
	for (size_t i = 0; i < queue->len; i++)
		space_put(queue->raws[i].space);
	queue->len = queue->chains.len = queue->rows.len = 0;
}

void sample_queue_free(struct sample_queue *queue)
{
	if (!queue)
		return;
	empty(queue);
	vector_release(&queue->chains);
	vector_release(&queue->rows);
	free(queue);
}

void sample_queue_add(struct sample_queue *queue, const struct raw_stack *raw,
		      struct sample_rows rows)
{
	space_share(raw->space);
	queue->raws[queue->len] = *raw;
	queue->nr_rows[queue->len] = rows.len;
	vector_append(&queue->chains, raw->chain, raw->chain_len);
	vector_append(&queue->rows, rows.items, rows.len);
	if (++queue->len == STACKS_AT_ONCE)
		sample_queue_flush(queue);
}

void sample_queue_flush(struct sample_queue *queue)
{
	struct stack stacks[STACKS_AT_ONCE];
	const uint64_t *chain = queue->chains.items;
	struct sample_row *row = queue->rows.items;

	for (size_t i = 0; i < queue->len; i++) {
		queue->raws[i].chain = chain;
		chain += queue->raws[i].chain_len;
	}
	stack_table_get(queue->stacks, queue->raws, queue->len, stacks);
	for (size_t i = 0; i < queue->len; i++)
		for (size_t k = 0; k < queue->nr_rows[i]; k++)
			sample_table_add(queue->table, row++, stacks[i]);
	empty(queue);
}
