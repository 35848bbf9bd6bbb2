/*
 * What a JIT compiler has said about its code: each line of a perf map, or record of a jitdump,
 * claims some addresses for a function. Compilers reuse addresses, so claims overlap, and each has
 * a time. A line has none of its own: it is only known to have been written between two looks.
 */
#pragma once

#include "base/map.h"

struct jit_claim {
	uint64_t start;
	uint64_t after_ns, by_ns; /* the code was not there before the one, and was at the other */
	uint32_t size;
	uint32_t tag; /* the user's own */
};

struct jit_link {
	uint32_t claim, older; /* `older` counts links from 1, so that 0 ends the chain */
};

/* All zeros is an empty one. */
struct jit_claims {
	VECTOR(struct jit_claim) all; /* in the order in which they were added */
	/* The rest is private. */
	VECTOR(struct jit_link) links;
	struct map newest; /* the head of each cell's chain */
};

void jit_claims_release(struct jit_claims *claims);
void jit_claims_add(struct jit_claims *claims, struct jit_claim claim);

static inline bool jit_claim_covers(const struct jit_claim *claim, uint64_t address)
{
	return address - claim->start < claim->size;
}

/* A walk over the claims on one address, the last added first. */
struct jit_walk {
	bool gave_up; /* too many claims lie near the address */
	/* The rest is private. */
	const struct jit_claims *claims;
	uint64_t address;
	uint32_t next[2], nr_steps;
};

struct jit_walk jit_walk_at(const struct jit_claims *claims, uint64_t address);
const struct jit_claim *jit_walk_next(struct jit_walk *walk);
