#include "analyze/ingest/pair_sums.h"

void pair_sums_release(struct pair_sums *sums)
{
	vector_release(&sums->all);
	numbering_release(&sums->numbers);
}

void pair_sums_add(struct pair_sums *sums, uint32_t group, uint32_t item, struct sum more)
{
	sums->pending[sums->nr_pending++] = (struct pair_sum){ group, item, more };
	if (sums->nr_pending == NUMBERING_BATCH)
		pair_sums_settle(sums);
}

void pair_sums_settle(struct pair_sums *sums)
{
	const struct pair_sum *pending = sums->pending;
	size_t count = EXCHANGE(sums->nr_pending, 0);
	struct digest keys[NUMBERING_BATCH];
	uint32_t numbers[NUMBERING_BATCH];

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		keys[i] = digest_of_u64((uint64_t)pending[i].group << 32 | pending[i].item);
	numbering_get_many(&sums->numbers, keys, count, numbers);
	for (size_t i = 0; i < count; i++) {
		if (numbers[i] == sums->all.len)
			vector_add(&sums->all, (struct pair_sum){ .group = pending[i].group,
								  .item = pending[i].item });
		__builtin_prefetch(&sums->all.items[numbers[i]]);
	}
	for (size_t i = 0; i < count; i++)
		sum_add(&sums->all.items[numbers[i]].sum, pending[i].sum);
}
