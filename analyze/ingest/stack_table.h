/*
 * Gives each distinct stack one row. Most samples repeat a stack, so the raw chain is looked up as
 * a whole, and only a new one is taken apart.
 */
#pragma once

#include "analyze/ingest/code.h"
#include "analyze/ingest/frames.h"

struct raw_stack {
	struct space *space;
	unsigned int cpumode; /* of the ip, and of the chain up to its first marker */
	bool has_ip;
	uint64_t ip;
	const void *chain; /* addresses and context markers in our byte order, perhaps unaligned */
	size_t chain_len;
};

#define NO_FRAME UINT32_MAX

struct stack {
	int64_t id; /* 0 if there is neither ip nor chain */
	uint64_t ip_base; /* the ip less the offset of its frame */
	uint32_t frame; /* of the ip, as in struct frame_run, or NO_FRAME */
};

struct stack_table *stack_table_new(struct recording *recording, struct code_map *code,
				    struct frames *frames);
void stack_table_free(struct stack_table *stacks);

struct stack stack_table_get(struct stack_table *stacks, const struct raw_stack *raw);
