/*
 * Turns raw call chains into stacks. Most samples repeat a chain, so it is looked up as a whole,
 * and only a new one is taken apart.
 */
#pragma once

#include "analyze/ingest/code.h"
#include "analyze/ingest/frames.h"
#include "analyze/ingest/stack_rows.h"

struct raw_stack {
	struct space *space;
	unsigned int cpumode; /* of the ip, and of the chain up to its first marker */
	bool has_ip;
	uint64_t ip;
	const void *chain; /* addresses and context markers in our byte order, perhaps unaligned */
	size_t chain_len;
	/* These find the note with its Python or Java frames. */
	uint32_t tid;
	uint64_t time_ns;
};

struct stack {
	uint64_t ip_base; /* the ip less the offset of its frame */
	uint32_t number; /* in the dictionary, or NO_STACK */
};

struct stack_table *stack_table_new(struct code_map *code, const struct runtime_code *runtimes,
				    struct frames *frames, struct stack_rows *rows);
void stack_table_free(struct stack_table *stacks);

enum { STACKS_AT_ONCE = 64 };

/* Gives a stack for each of at most STACKS_AT_ONCE raw ones, whose chains are aligned. */
void stack_table_get(struct stack_table *stacks, const struct raw_stack *raws, size_t count,
		     struct stack *results);

/* The stack_id of one raw stack, whose chain is aligned; NULL if it is empty. */
struct cell stack_table_id(struct stack_table *stacks, const struct raw_stack *raw);
