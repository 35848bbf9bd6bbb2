#include "analyze/ingest/frame_sums.h"

void frame_sums_release(struct frame_sums *sums)
{
	vector_release(&sums->all);
	numbering_release(&sums->numbers);
}

void frame_sums_add(struct frame_sums *sums, uint32_t group, uint32_t frame, uint64_t period)
{
	uint64_t pair = (uint64_t)group << 32 | frame;
	struct digest key = digest_of(&pair, sizeof(pair), 0);

	numbering_prefetch(&sums->numbers, key);
	sums->pending[sums->nr_pending++] = (struct pending_sample){ key, group, frame, period };
	if (sums->nr_pending == ARRAY_SIZE(sums->pending))
		frame_sums_settle(sums);
}

void frame_sums_settle(struct frame_sums *sums)
{
	uint32_t numbers[ARRAY_SIZE(sums->pending)];
	size_t count = EXCHANGE(sums->nr_pending, 0);

	for (size_t i = 0; i < count; i++) {
		const struct pending_sample *sample = &sums->pending[i];
		bool added;

		numbers[i] = numbering_get(&sums->numbers, sample->key, &added);
		if (added)
			vector_add(&sums->all, (struct frame_sum){ .group = sample->group,
								   .frame = sample->frame });
		__builtin_prefetch(&sums->all.items[numbers[i]]);
	}
	for (size_t i = 0; i < count; i++)
		sum_add_sample(&sums->all.items[numbers[i]].sum, sums->pending[i].period);
}
