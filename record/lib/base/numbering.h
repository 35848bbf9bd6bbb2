/*
 * Numbers digests from 0, in the order in which they first come.
 *
 * It is for sets that outgrow the CPU's caches, where a look-up costs what its cache miss does. A
 * look-up touches one line, and a caller with many to do can have all their lines fetched at once.
 */
#pragma once

#include "base/map.h"

struct numbering_slot {
	uint64_t low; /* with `high`, 96 bits of the digest */
	uint32_t high;
	uint32_t successor; /* of the number, so that a free slot is all zeros */
};

/* All zeros is an empty one. */
struct numbering {
	uint32_t len;
	/* The rest is private. */
	struct numbering_slot *slots;
	size_t mask;
};

void numbering_release(struct numbering *numbering);

/* A new digest gets the number `len`. */
uint32_t numbering_get(struct numbering *numbering, struct digest key, bool *added);

/* The same, for a caller that chooses the numbers: a new digest gets `number`. */
uint32_t numbering_get_or(struct numbering *numbering, struct digest key, uint32_t number,
			  bool *added);
bool numbering_find(const struct numbering *numbering, struct digest key, uint32_t *number);

/* Enough look-ups to keep the memory busy, and few enough to stay in the first cache. */
enum { NUMBERING_BATCH = 64 };

/* The same for each key in turn. */
void numbering_get_many(struct numbering *numbering, const struct digest *keys, size_t count,
			uint32_t *numbers);

/* For a caller that has other work to do before it needs the number. */
static inline void numbering_prefetch(const struct numbering *numbering, struct digest key)
{
	if (numbering->slots)
		__builtin_prefetch(&numbering->slots[key.low & numbering->mask]);
}
