#include "analyze/ingest/sample_table.h"

#include <sys/param.h>

#include "analyze/ingest/name_sums.h"
#include "analyze/ingest/slices.h"

/* Then they are written and forgotten, so that memory does not follow the number of threads. */
enum { MAX_CONTEXTS = 1 << 16 };

/* A prime, because the addresses of binaries are multiples of a page. */
enum { RECENT_CONTEXTS = 509 };

struct context {
	int64_t id, cgroup_key;
	uint64_t usual_period;
	struct sum sum;
	uint32_t group;
};

struct sample_table {
	struct recording *recording;
	struct segment *segment;
	struct registry *cgroups;
	struct tasks *tasks;
	struct stack_rows *stacks;
	struct inserter *sample_rows, *context_rows;

	struct map contexts; /* by struct sample_owner */
	/* By tid and binary: a thread is sampled many times in a row. */
	struct context *recent[RECENT_CONTEXTS];
	int64_t first_unstored_context;

	struct map group_numbers;
	group_vector groups;
	struct slices *slices;
	struct name_sums *name_sums;
	sum_vector totals;
	uint64_t nr_without_cgroup; /* not yet in the diagnostics */

	int64_t next_id; /* that SQLite would give */
};

struct sample_table *sample_table_new(struct recording *recording, struct segment *segment,
				      struct registry *cgroups, struct tasks *tasks,
				      struct stack_rows *stacks)
{
	struct sample_table *table = NEW(struct sample_table);

	*table = (struct sample_table){
		.recording = recording,
		.segment = segment,
		.cgroups = cgroups,
		.tasks = tasks,
		.stacks = stacks,
		.sample_rows = store_inserter(
			recording->store,
			"_sample (time_ns, context_id, stack_id, cpu, period, sample_id)"),
		.context_rows = store_replacer(
			recording->store,
			"_context (context_id, recording_id, event_key, owner_key, cgroup_key, is_idle, "
			"pid, tid, comm, process, process_key, thread_key, ip_base, usual_period, "
			"sample_count, period_sum)"),
		.contexts = MAP_OF(struct context),
		.group_numbers = MAP_OF(uint32_t),
		.slices = slices_new(recording, segment, &table->groups),
		.name_sums = name_sums_new(recording, stacks),
		.next_id = recording->first.sample,
	};
	return table;
}

void sample_table_free(struct sample_table *table)
{
	if (!table)
		return;
	map_clear(&table->contexts);
	map_clear(&table->group_numbers);
	vector_release(&table->groups);
	slices_free(table->slices);
	name_sums_free(table->name_sums);
	vector_release(&table->totals);
	free(table);
}

static void store_context(struct sample_table *table, const struct context *context)
{
	struct recording *recording = table->recording;
	const struct sample_owner *owner = map_key(&table->contexts, context);
	const struct sample_group *group = &table->groups.items[context->group];
	uint32_t process =
		owner->life == NO_LIFE ? NO_LIFE : table->tasks->lives.items[owner->life].process;

	INSERT(table->context_rows, int_cell(context->id), int_cell(recording->id),
	       int_cell(group->event_key), int_cell(group->owner_key),
	       key_cell(context->cgroup_key), int_cell(owner->is_idle),
	       int_cell_if(owner->pid != UNKNOWN_ID, owner->pid),
	       int_cell_if(owner->tid != UNKNOWN_ID, owner->tid), text_cell(owner->comm),
	       text_cell(owner->process), task_key_cell(recording, process),
	       task_key_cell(recording, owner->tid != UNKNOWN_ID ? owner->life : NO_LIFE),
	       int_cell(owner->ip_base), int_cell(context->usual_period),
	       int_cell(context->sum.samples), int_cell(context->sum.period));
}

static void end_contexts(struct sample_table *table)
{
	map_for_each(struct context, context, &table->contexts)
		store_context(table, context);
	map_clear(&table->contexts);
	memset(table->recent, 0, sizeof(table->recent));
}

static uint32_t group_of(struct sample_table *table, const struct sample_owner *owner)
{
	struct sample_group group = {
		event_key(table->recording, owner->event_index),
		registry_owner(table->cgroups, owner->cgroup_id, owner->is_idle),
	};
	bool added;
	uint32_t *number = map_get(&table->group_numbers, &group, sizeof(group), &added);

	if (added) {
		*number = table->groups.len;
		vector_add(&table->groups, group);
	}
	return *number;
}

static struct context *context_of(struct sample_table *table, const struct sample_row *row)
{
	struct context **recent =
		&table->recent[(row->owner.tid + row->owner.ip_base) % RECENT_CONTEXTS];
	bool added;

	if (*recent &&
	    memcmp(map_key(&table->contexts, *recent), &row->owner, sizeof(row->owner)) == 0)
		return *recent;
	if (table->contexts.len == MAX_CONTEXTS)
		end_contexts(table);
	*recent = map_get(&table->contexts, &row->owner, sizeof(row->owner), &added);
	if (added) {
		**recent = (struct context){
			.id = table->recording->next.context++,
			.cgroup_key = registry_key(table->cgroups, row->owner.cgroup_id),
			.usual_period = row->period,
			.group = group_of(table, &row->owner),
		};
		tasks_want(table->tasks, row->owner.life);
	}
	return *recent;
}

void sample_table_add(struct sample_table *table, struct sample_row *row, struct stack stack)
{
	struct recording *recording = table->recording;

	row->owner.ip_base = stack.ip_base;

	struct context *context = context_of(table, row);
	struct sum one = { 1, MIN(row->period, INT64_MAX) };
	/* Left to itself, SQLite appends without a search. The segments before may be deleted. */
	bool needs_id = row->id != table->next_id || row->id == table->segment->first_sample_id;

	INSERT(table->sample_rows, row->time, int_cell(context->id),
	       stack_rows_id(table->stacks, stack.number), row->cpu,
	       int_cell_if(row->period != context->usual_period, row->period),
	       int_cell_if(needs_id, row->id));
	table->next_id = MAX(table->next_id, row->id + 1);
	recording->nr_samples++;

	sum_add(&context->sum, one);
	sum_add(sum_at(&table->totals, row->owner.event_index), one);
	name_sums_add(table->name_sums, context->group, stack.number, one.period);
	slices_add(table->slices, context->group, row->time, one.period);
	if (recording->first.sample + (int64_t)recording->nr_samples == table->next_id)
		slices_may_cut(table->slices, table->next_id);
	table->nr_without_cgroup += !context->cgroup_key;
}

bool sample_table_is_whole(const struct sample_table *table)
{
	const struct recording *recording = table->recording;

	return recording->first.sample + (int64_t)recording->nr_samples == recording->next.sample;
}

static void diagnose_missing_ids(struct sample_table *table)
{
	diagnose(
		&table->recording->diagnostics, "no_cgroup_ids", AFFECTS_CGROUPS,
		EXCHANGE(table->nr_without_cgroup, 0),
		"these samples carry no cgroup id; record with cgrec, or with perf record --all-cgroups");
}

void sample_table_catch_up(struct sample_table *table)
{
	map_for_each(struct context, context, &table->contexts)
		if (context->id >= table->first_unstored_context)
			store_context(table, context);
	table->first_unstored_context = table->recording->next.context;
	name_sums_catch_up(table->name_sums);
	diagnose_missing_ids(table);
}

void sample_table_end_segment(struct sample_table *table)
{
	end_contexts(table);
	slices_store(table->slices);
	name_sums_store(table->name_sums, table->segment->id, &table->groups);
	map_clear(&table->group_numbers);
	table->groups.len = 0;
	diagnose_missing_ids(table);
}

const sum_vector *sample_table_totals(const struct sample_table *table)
{
	return &table->totals;
}
