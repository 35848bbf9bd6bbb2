#include "analyze/ingest/sample_table.h"

#include <sys/param.h>

#include "analyze/ingest/pair_sums.h"

/* Then they are written and forgotten, so that memory does not follow the number of threads. */
enum { MAX_CONTEXTS = 1 << 16 };

enum { RECENT_CONTEXTS = 256 };

/* The samples of one event and cgroup, idle or not. */
struct group {
	uint32_t event_index;
	int64_t cgroup_key;
	bool is_idle;
	struct sum sum;
};

struct context {
	int64_t id;
	uint64_t usual_period;
	struct sum sum;
	uint32_t group;
};

struct sample_table {
	struct recording *recording;
	struct registry *cgroups;
	struct inserter *sample_rows, *context_rows;
	struct map contexts; /* by struct sample_owner */
	struct context
		*recent[RECENT_CONTEXTS]; /* by tid: a thread is sampled many times in a row */
	struct map group_numbers;
	VECTOR(struct group) groups;
	struct pair_sums frame_sums;
	int64_t next_id; /* that SQLite would give */
};

struct sample_table *sample_table_new(struct recording *recording, struct registry *cgroups)
{
	struct sample_table *table = NEW(struct sample_table);

	table->recording = recording;
	table->cgroups = cgroups;
	table->sample_rows =
		store_inserter(recording->store,
			       "_sample (time_ns, context_id, stack_id, cpu, period, sample_id)");
	table->context_rows = store_inserter(
		recording->store,
		"_context (context_id, recording_id, event_key, cgroup_key, is_idle, pid, tid, comm, "
		"process, ip_base, usual_period, sample_count, period_sum)");
	table->contexts = MAP_OF(struct context);
	table->group_numbers = MAP_OF(uint32_t);
	table->next_id = recording->first.sample;
	return table;
}

void sample_table_free(struct sample_table *table)
{
	if (!table)
		return;
	map_clear(&table->contexts);
	map_clear(&table->group_numbers);
	vector_release(&table->groups);
	pair_sums_release(&table->frame_sums);
	free(table);
}

static void store_contexts(struct sample_table *table)
{
	map_for_each(struct context, context, &table->contexts) {
		const struct sample_owner *owner = map_key(&table->contexts, context);
		struct group *group = &table->groups.items[context->group];

		sum_add(&group->sum, context->sum);
		INSERT(table->context_rows, int_cell(context->id), int_cell(table->recording->id),
		       int_cell(event_key(table->recording, owner->event_index)),
		       key_cell(group->cgroup_key), int_cell(owner->is_idle),
		       int_cell_if(owner->pid != UNKNOWN_ID, owner->pid),
		       int_cell_if(owner->tid != UNKNOWN_ID, owner->tid), text_cell(owner->comm),
		       text_cell(owner->process), int_cell(owner->ip_base),
		       int_cell(context->usual_period), int_cell(context->sum.samples),
		       int_cell(context->sum.period));
	}
	map_clear(&table->contexts);
	memset(table->recent, 0, sizeof(table->recent));
}

static uint32_t group_of(struct sample_table *table, const struct sample_owner *owner)
{
	const uint64_t key[] = { owner->cgroup_id,
				 (uint64_t)owner->event_index << 1 | owner->is_idle };
	bool added;
	uint32_t *number = map_get(&table->group_numbers, key, sizeof(key), &added);

	if (added) {
		*number = table->groups.len;
		vector_add(&table->groups,
			   (struct group){ .event_index = owner->event_index,
					   .cgroup_key =
						   registry_key(table->cgroups, owner->cgroup_id),
					   .is_idle = owner->is_idle });
	}
	return *number;
}

static struct context *context_of(struct sample_table *table, const struct sample_row *row)
{
	struct context **recent = &table->recent[row->owner.tid % RECENT_CONTEXTS];
	bool added;

	if (*recent &&
	    memcmp(map_key(&table->contexts, *recent), &row->owner, sizeof(row->owner)) == 0)
		return *recent;
	if (table->contexts.len == MAX_CONTEXTS)
		store_contexts(table);
	*recent = map_get(&table->contexts, &row->owner, sizeof(row->owner), &added);
	if (added)
		**recent = (struct context){ table->recording->next.context++, row->period,
					     .group = group_of(table, &row->owner) };
	return *recent;
}

void sample_table_add(struct sample_table *table, struct sample_row *row, struct stack stack)
{
	row->owner.ip_base = stack.ip_base;

	struct context *context = context_of(table, row);
	struct sum one = { 1, MIN(row->period, INT64_MAX) };

	sum_add(&context->sum, one);
	pair_sums_add(&table->frame_sums, context->group, stack.frame, one);
	/* Left to itself, SQLite takes the next id, and appends without a search. */
	INSERT(table->sample_rows, row->time, int_cell(context->id),
	       int_cell_if(stack.number != NO_STACK, table->recording->first.stack + stack.number),
	       row->cpu, int_cell_if(row->period != context->usual_period, row->period),
	       int_cell_if(row->id != table->next_id, row->id));
	table->next_id = MAX(table->next_id, row->id + 1);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct pair_sum *a = left, *b = right;

	return COMPARE(b->sum.period, a->sum.period);
}

static void store_symbol_sums(struct sample_table *table, const struct frames *frames)
{
	struct recording *recording = table->recording;
	struct inserter *rows = store_inserter(
		recording->store,
		"_symbol_sum (event_key, cgroup_key, is_idle, symbol_id, sample_count, period_sum)");
	SCOPED(pair_sums_release) struct pair_sums symbol_sums = { 0 };

	pair_sums_settle(&table->frame_sums);
	vector_for_each(pair, &table->frame_sums.all)
		pair_sums_add(&symbol_sums, pair->group,
			      pair->item == NO_FRAME ? NO_FRAME : frames_symbol(frames, pair->item),
			      pair->sum);
	pair_sums_settle(&symbol_sums);
	vector_sort(&symbol_sums.all, heaviest_first);
	vector_for_each(pair, &symbol_sums.all) {
		const struct group *group = &table->groups.items[pair->group];

		INSERT(rows, int_cell(event_key(recording, group->event_index)),
		       key_cell(group->cgroup_key), int_cell(group->is_idle),
		       int_cell_if(pair->item != NO_FRAME, recording->first.symbol + pair->item),
		       int_cell(pair->sum.samples), int_cell(pair->sum.period));
	}
}

void sample_table_finish(struct sample_table *table, const struct frames *frames,
			 struct sum *totals)
{
	struct recording *recording = table->recording;
	struct inserter *rows = store_inserter(
		recording->store,
		"_cgroup_sum (event_key, cgroup_key, is_idle, sample_count, period_sum)");

	store_contexts(table);
	store_symbol_sums(table, frames);
	vector_for_each(group, &table->groups) {
		sum_add(&totals[group->event_index], group->sum);
		recording->nr_samples += group->sum.samples;
		INSERT(rows, int_cell(event_key(recording, group->event_index)),
		       key_cell(group->cgroup_key), int_cell(group->is_idle),
		       int_cell(group->sum.samples), int_cell(group->sum.period));
		diagnose(
			&recording->diagnostics, "no_cgroup_ids", AFFECTS_CGROUPS,
			group->cgroup_key ? 0 : group->sum.samples,
			"these samples carry no cgroup id; record with cgrec, or with perf record --all-cgroups");
	}
}
