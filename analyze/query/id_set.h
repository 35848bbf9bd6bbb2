/*
 * The ids of the rows that are wanted from one table. It takes two bits for each id between the
 * lowest and the highest, and gives each member its rank, so rows can be kept in a plain array.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct id_word {
	uint64_t bits;
	uint64_t rank; /* of its lowest member, after id_set_rank_all() */
};

/* All zeros is an empty one. */
struct id_set {
	uint64_t first_word;
	VECTOR(struct id_word) words;
};

#define NO_ID 0

void id_set_release(struct id_set *set);
/* NO_ID, which is how a NULL is read, is ignored. */
void id_set_add(struct id_set *set, uint64_t id);
/* Call it after the last id_set_add(). Returns the number of members. */
size_t id_set_rank_all(struct id_set *set);
/* The lowest member above `id`, or NO_ID. */
uint64_t id_set_next(const struct id_set *set, uint64_t id);

static inline bool id_set_has(const struct id_set *set, uint64_t id)
{
	uint64_t word = id / 64 - set->first_word;

	return word < set->words.len && (set->words.items[word].bits >> id % 64 & 1);
}

/* How many members are lower than this one. */
static inline size_t id_set_rank(const struct id_set *set, uint64_t member)
{
	const struct id_word *word = &set->words.items[member / 64 - set->first_word];

	return word->rank + __builtin_popcountll(word->bits & ((1ULL << member % 64) - 1));
}
