/* Memory is cut into cells, each with a chain of its claims. Large claims have large cells. */
#include "jit/claims.h"

enum { SMALL_SHIFT = 12, LARGE_SHIFT = 26, MAX_SMALL_SIZE = 32 << 10, MAX_STEPS = 1 << 15 };

void jit_claims_release(struct jit_claims *claims)
{
	vector_release(&claims->all);
	vector_release(&claims->links);
	map_clear(&claims->newest);
}

static uint64_t cell_of(uint64_t address, bool is_large)
{
	return address >> (is_large ? LARGE_SHIFT : SMALL_SHIFT) << 1 | is_large;
}

void jit_claims_add(struct jit_claims *claims, struct jit_claim claim)
{
	bool is_large = claim.size > MAX_SMALL_SIZE;
	uint64_t last = cell_of(claim.start + claim.size - 1, is_large);

	claims->newest.value_size = sizeof(uint32_t);
	for (uint64_t cell = cell_of(claim.start, is_large); claim.size && cell <= last;
	     cell += 2) {
		uint32_t *newest = map_get_u64(&claims->newest, cell, NULL);

		vector_add(&claims->links, (struct jit_link){ claims->all.len, *newest });
		*newest = claims->links.len;
	}
	vector_add(&claims->all, claim);
}

struct jit_walk jit_walk_at(const struct jit_claims *claims, uint64_t address)
{
	struct jit_walk walk = { .claims = claims, .address = address };

	for (size_t is_large = 0; is_large < ARRAY_SIZE(walk.next); is_large++) {
		const uint32_t *newest = map_find_u64(&claims->newest, cell_of(address, is_large));

		walk.next[is_large] = newest ? *newest : 0;
	}
	return walk;
}

const struct jit_claim *jit_walk_next(struct jit_walk *walk)
{
	while (walk->next[0] || walk->next[1]) {
		uint32_t *next = &walk->next[walk->next[1] > walk->next[0]];
		struct jit_link link = walk->claims->links.items[*next - 1];
		const struct jit_claim *claim = &walk->claims->all.items[link.claim];

		walk->gave_up = ++walk->nr_steps > MAX_STEPS;
		if (walk->gave_up)
			break;
		*next = link.older;
		if (jit_claim_covers(claim, walk->address))
			return claim;
	}
	return NULL;
}
