#include "analyze/query/id_set.h"

#include <sys/param.h>

void id_set_release(struct id_set *set)
{
	vector_release(&set->words);
}

/* By at least the present length, so that descending ids cost linear time too. */
static void grow_downwards(struct id_set *set, uint64_t word)
{
	size_t more = MIN(MAX(set->first_word - word, set->words.len), set->first_word);

	vector_reserve(&set->words, more);
	memmove(set->words.items + more, set->words.items, set->words.len * sizeof(struct id_word));
	memset(set->words.items, 0, more * sizeof(struct id_word));
	set->words.len += more;
	set->first_word -= more;
}

void id_set_add(struct id_set *set, uint64_t id)
{
	uint64_t word = id / 64;

	if (id == NO_ID)
		return;
	if (!set->words.len)
		set->first_word = word;
	if (word < set->first_word)
		grow_downwards(set, word);
	while (word - set->first_word >= set->words.len)
		vector_add(&set->words, (struct id_word){ 0 });
	set->words.items[word - set->first_word].bits |= 1ULL << id % 64;
}

size_t id_set_rank_all(struct id_set *set)
{
	size_t count = 0;

	vector_for_each(word, &set->words) {
		word->rank = count;
		count += __builtin_popcountll(word->bits);
	}
	return count;
}

uint64_t id_set_next(const struct id_set *set, uint64_t id)
{
	for (id = MAX(id + 1, set->first_word * 64); id / 64 - set->first_word < set->words.len;
	     id = (id | 63) + 1) {
		uint64_t bits = set->words.items[id / 64 - set->first_word].bits >> id % 64;

		if (bits)
			return id + __builtin_ctzll(bits);
	}
	return NO_ID;
}
