#include "analyze/ingest/pair_sums.h"

void pair_sums_release(struct pair_sums *sums)
{
	vector_release(&sums->all);
	numbering_release(&sums->numbers);
}

void pair_sums_add(struct pair_sums *sums, uint32_t group, uint32_t item, struct sum more)
{
	struct digest key = digest_of_u64((uint64_t)group << 32 | item);

	numbering_prefetch(&sums->numbers, key);
	sums->keys[sums->nr_pending] = key;
	sums->pending[sums->nr_pending] = (struct pair_sum){ group, item, more };
	if (++sums->nr_pending == PENDING_SUMS)
		pair_sums_settle(sums);
}

void pair_sums_settle(struct pair_sums *sums)
{
	uint32_t numbers[PENDING_SUMS];
	size_t count = EXCHANGE(sums->nr_pending, 0);

	for (size_t i = 0; i < count; i++) {
		bool added;

		numbers[i] = numbering_get(&sums->numbers, sums->keys[i], &added);
		if (added)
			vector_add(&sums->all, (struct pair_sum){ .group = sums->pending[i].group,
								  .item = sums->pending[i].item });
		__builtin_prefetch(&sums->all.items[numbers[i]]);
	}
	for (size_t i = 0; i < count; i++)
		sum_add(&sums->all.items[numbers[i]].sum, sums->pending[i].sum);
}
