#include "analyze/query/shortcuts/sampled.h"

#include "analyze/query/shortcuts/rows.h"
#include "base/text.h"

/* Stack ids are dense, so their weights are kept in pages: a small map then finds the page. */
enum { PAGE_STACKS = 256 };

struct weight_page {
	struct weight weights[PAGE_STACKS];
};

struct tallies {
	struct map pages;
	struct id_set ids;
};

static void tallies_release(struct tallies *tallies)
{
	map_clear(&tallies->pages);
	id_set_release(&tallies->ids);
}

static struct weight *weight_of(struct tallies *tallies, uint64_t stack_id)
{
	struct weight_page *page = map_get_u64(&tallies->pages, stack_id / PAGE_STACKS, NULL);

	return &page->weights[stack_id % PAGE_STACKS];
}

static void add_sample(void *taker, const int64_t *values)
{
	struct tallies *tallies = taker;
	struct weight *weight = weight_of(tallies, values[SAMPLE_STACK]);

	if (!weight->samples)
		id_set_add(&tallies->ids, values[SAMPLE_STACK]);
	weight_add(weight, weight_of_sample(values));
}

static void find_functions(struct sampled *sampled)
{
	const struct stacks *stacks = sampled->stacks;
	SCOPED(map_clear) struct map firsts = MAP_OF(uint32_t);

	sampled->functions = xcalloc(stacks->frames.len, sizeof(*sampled->functions));
	sampled->is_wanted = xcalloc(stacks->frames.len, sizeof(*sampled->is_wanted));
	for (size_t i = 0; i < stacks->frames.len; i++) {
		const struct stored_symbol *symbol = stacks->frames.items[i].symbol;
		const char *key[] = { symbol->label, symbol->binary ? symbol->binary->dso : NULL };
		bool is_new;
		uint32_t *first = map_get(&firsts, (const void *)key, sizeof(key), &is_new);

		if (is_new)
			*first = symbol - stacks->symbols.items;
		sampled->functions[i] = *first;
		sampled->is_wanted[i] = text_equal(symbol->label, sampled->wanted);
	}
}

int sampled_read(struct sampled *sampled, sqlite3 *db, struct error *err)
{
	SCOPED(tallies_release) struct tallies tallies = { .pages = MAP_OF(struct weight_page) };
	AUTO(sqlite3_finalize) sqlite3_stmt *options = NULL;

	if (rows_scan_samples(db, "TRUE", add_sample, &tallies, err) < 0 ||
	    !(options = database_prepare(db, "SELECT frames, symbol FROM filters", err)) ||
	    database_step(options, err) < 0 ||
	    !(sampled->stacks = stacks_read(db, column_text(options, 0), &tallies.ids, err)))
		return -1;
	if (column_text(options, 1))
		sampled->wanted = xstrdup(column_text(options, 1));
	sampled->weights = xcalloc(sampled->stacks->stacks.len, sizeof(*sampled->weights));

	struct weight *next = &sampled->weights[1];

	for (uint64_t id = NO_ID; (id = id_set_next(&sampled->stacks->ids, id)) != NO_ID;)
		*next++ = *weight_of(&tallies, id);
	find_functions(sampled);
	return 0;
}

void sampled_release(struct sampled *sampled)
{
	stacks_free(sampled->stacks);
	free(sampled->weights);
	free(sampled->functions);
	free(sampled->wanted);
	free(sampled->is_wanted);
}

uint32_t sampled_frames_within(const struct sampled *sampled, const struct stored_stack *stack)
{
	uint32_t count = stack_depth(stack);

	while (count && !sampled->is_wanted[stacks_link(sampled->stacks, stack, count - 1)])
		count--;
	return count;
}
