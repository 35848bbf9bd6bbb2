/* The stacks of main_rows in memory, each with its weight, as lists of functions. */
#pragma once

#include "analyze/query/stacks.h"
#include "analyze/query/weight.h"

struct sampled {
	struct stacks *stacks;
	struct weight *weights; /* parallel to stacks->stacks */
	/*
	 * Parallel to stacks->frames: an index into stacks->symbols. Several symbols may be one
	 * function, as in the processes of one JIT-compiled program; the first stands for all.
	 */
	uint32_t *functions;
	char *wanted; /* the function that the command line names, or NULL */
	bool *is_wanted; /* parallel to stacks->frames */
};

int sampled_read(struct sampled *sampled, sqlite3 *db, struct error *err);
void sampled_release(struct sampled *sampled);

static inline uint32_t sampled_function(const struct sampled *sampled,
					const struct stored_stack *stack, uint32_t depth)
{
	return sampled->functions[stacks_link(sampled->stacks, stack, depth)];
}

static inline int64_t sampled_symbol_id(const struct sampled *sampled, uint32_t function)
{
	return sampled->stacks->symbols.items[function].id;
}

/* The number of frames up to and including the wanted function's outermost one; 0 if none. */
uint32_t sampled_frames_within(const struct sampled *sampled, const struct stored_stack *stack);
