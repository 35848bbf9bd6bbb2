#include "analyze/ingest/name_sums.h"

#include "analyze/ingest/pair_sums.h"

enum { MAX_WAITING = 1 << 16 };

struct waiting_sample {
	uint32_t group, stack;
	int64_t period;
};

struct name_sums {
	struct recording *recording;
	struct stack_rows *stacks;
	VECTOR(struct waiting_sample) waiting;
	struct pair_sums by_symbol, by_traits;
};

struct name_sums *name_sums_new(struct recording *recording, struct stack_rows *stacks)
{
	struct name_sums *sums = NEW(struct name_sums);

	sums->recording = recording;
	sums->stacks = stacks;
	return sums;
}

void name_sums_free(struct name_sums *sums)
{
	if (!sums)
		return;
	vector_release(&sums->waiting);
	pair_sums_release(&sums->by_symbol);
	pair_sums_release(&sums->by_traits);
	free(sums);
}

void name_sums_add(struct name_sums *sums, uint32_t group, uint32_t stack, int64_t period)
{
	vector_add(&sums->waiting, (struct waiting_sample){ group, stack, period });
	if (sums->waiting.len == MAX_WAITING || stack_rows_is_crowded(sums->stacks))
		name_sums_catch_up(sums);
}

void name_sums_catch_up(struct name_sums *sums)
{
	const struct stack_summary *summaries = stack_rows_store(sums->stacks);

	vector_for_each(sample, &sums->waiting) {
		struct sum one = { 1, sample->period };
		bool has_stack = sample->stack != NO_STACK;

		pair_sums_add(&sums->by_symbol, sample->group,
			      has_stack ? summaries[sample->stack].symbol : NO_SYMBOL, one);
		if (has_stack)
			pair_sums_add(&sums->by_traits, sample->group,
				      summaries[sample->stack].traits, one);
	}
	sums->waiting.len = 0;
}

/* The columns that every table of sums begins with. */
#define KEY_COLUMNS "segment_id, position, event_key, owner_key, "
#define KEY_CELLS(segment_id, sums, pair, groups)                   \
	int_cell(segment_id), int_cell((pair) - (sums)->all.items), \
		int_cell((groups)->items[(pair)->group].event_key), \
		int_cell((groups)->items[(pair)->group].owner_key)

static void store_functions(struct name_sums *sums, int64_t segment_id, const group_vector *groups)
{
	int64_t first_id = sums->recording->dictionary->tables[SHARED_SYMBOLS].first_id;
	struct inserter *rows =
		store_inserter(sums->recording->store, "_function_sum (" KEY_COLUMNS
						       "symbol_id, sample_count, period_sum)");

	pair_sums_settle(&sums->by_symbol);
	vector_for_each(pair, &sums->by_symbol.all)
		INSERT(rows, KEY_CELLS(segment_id, &sums->by_symbol, pair, groups),
		       int_cell_if(pair->item != NO_SYMBOL, first_id + pair->item),
		       int_cell(pair->sum.samples), int_cell(pair->sum.period));
}

/* An item is a binary, and in its lowest bit whether the first frame is the unnamed one. */
static void store_unnamed(struct name_sums *sums, int64_t segment_id, const group_vector *groups)
{
	SCOPED(pair_sums_release) struct pair_sums unnamed = { 0 };
	struct inserter *rows = store_inserter(
		sums->recording->store, "_unnamed_sum (" KEY_COLUMNS
					"binary_id, sample_count, period_sum, stack_period_sum)");

	vector_for_each(pair, &sums->by_traits.all) {
		const struct stack_traits *traits = stack_rows_traits(sums->stacks, pair->item);

		for (uint32_t i = 0; i < traits->nr_unnamed; i++)
			pair_sums_add(&unnamed, pair->group,
				      traits->unnamed[i] << 1 | (!i && traits->is_first_unnamed),
				      pair->sum);
	}
	pair_sums_settle(&unnamed);
	vector_for_each(pair, &unnamed.all) {
		struct sum own = pair->item & 1 ? pair->sum : (struct sum){ 0 };

		INSERT(rows, KEY_CELLS(segment_id, &unnamed, pair, groups),
		       binary_id_cell(sums->recording, pair->item >> 1), int_cell(own.samples),
		       int_cell(own.period), int_cell(pair->sum.period));
	}
}

static void store_endings(struct name_sums *sums, int64_t segment_id, const group_vector *groups)
{
	SCOPED(pair_sums_release) struct pair_sums endings = { 0 };
	struct inserter *rows = store_inserter(sums->recording->store,
					       "_ending_sum (" KEY_COLUMNS
					       "ending, binary_id, sample_count, period_sum)");

	vector_for_each(pair, &sums->by_traits.all) {
		const struct stack_traits *traits = stack_rows_traits(sums->stacks, pair->item);

		pair_sums_add(&endings, pair->group,
			      traits->outermost_binary * NR_ENDINGS + traits->ending, pair->sum);
	}
	pair_sums_settle(&endings);
	vector_for_each(pair, &endings.all)
		INSERT(rows, KEY_CELLS(segment_id, &endings, pair, groups),
		       text_cell(ending_name(pair->item % NR_ENDINGS)),
		       binary_id_cell(sums->recording, pair->item / NR_ENDINGS),
		       int_cell(pair->sum.samples), int_cell(pair->sum.period));
}

void name_sums_store(struct name_sums *sums, int64_t segment_id, const group_vector *groups)
{
	name_sums_catch_up(sums);
	pair_sums_settle(&sums->by_traits);
	store_functions(sums, segment_id, groups);
	store_unnamed(sums, segment_id, groups);
	store_endings(sums, segment_id, groups);
	pair_sums_release(&sums->by_symbol);
	pair_sums_release(&sums->by_traits);
}
