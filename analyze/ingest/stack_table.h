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
};

#define NO_STACK UINT32_MAX

struct stack {
	uint64_t ip_base; /* the ip less the offset of its frame */
	uint32_t frame; /* of the ip, as in struct frame_run, or NO_FRAME */
	uint32_t number; /* counted from the recording's first stack id, or NO_STACK */
};

struct stack_table *stack_table_new(struct recording *recording, struct code_map *code,
				    struct frames *frames);
void stack_table_free(struct stack_table *stacks);

enum { STACKS_AT_ONCE = 64 };

/* Gives a stack for each of at most STACKS_AT_ONCE raw ones, whose chains are aligned. */
void stack_table_get(struct stack_table *stacks, const struct raw_stack *raws, size_t count,
		     struct stack *results);
