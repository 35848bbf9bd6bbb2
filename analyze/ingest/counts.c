#include "analyze/ingest/counts.h"

#include <inttypes.h>

#include "analyze/ingest/interval_table.h"

enum { COUNTERS_PER_ROW = 4 };

/* The columns of _count_row. */
enum {
	OWNER,
	COUNTER,
	FIRST_VALUE,
	ENABLED = FIRST_VALUE + COUNTERS_PER_ROW,
	RUNNING,
	SCALED,
	NR_COLUMNS
};

struct count_key {
	int64_t counter, owner;
};

struct count_sum {
	struct cell value, enabled_ns, running_ns;
};

struct counts {
	struct registry *cgroups;
	struct interval_table table;
	struct map counter_keys; /* by the index that the file uses */
	struct map sums; /* by struct count_key */
	struct cell row[NR_COLUMNS + 1];
	size_t nr_values; /* in `row` so far */
};

struct counts *counts_new(struct recording *recording, struct segment *segment,
			  struct registry *cgroups)
{
	struct counts *counts = NEW(struct counts);

	counts->cgroups = cgroups;
	counts->table = interval_table_open(recording, segment, "count",
					    "owner_key, counter_key, value_0, value_1, value_2, "
					    "value_3, enabled_ns, running_ns, scaled");
	counts->counter_keys = MAP_OF(int64_t);
	counts->sums = MAP_OF(struct count_sum);
	return counts;
}

void counts_free(struct counts *counts)
{
	if (!counts)
		return;
	map_clear(&counts->counter_keys);
	map_clear(&counts->sums);
	free(counts);
}

int counts_add_counter(struct counts *counts, const struct note *note, struct error *cause)
{
	struct recording *recording = counts->table.recording;
	struct cell event = text_cell(note_text(note, "event"));
	struct cell unit = text_cell(note_text(note, "unit"));
	struct cell method = text_cell(note_text(note, "method"));

	if (!event.size || !unit.size || !method.size)
		return fail(cause, "a counter lacks its event, unit or method");

	int64_t *key = map_get_u64(&counts->counter_keys, note_number(note, "index"), NULL);
	struct inserter *rows = store_inserter(
		recording->store, "counters (counter_key, recording_id, event, unit, method)");

	*key = recording->next.counter++;
	INSERT(rows, int_cell(*key), int_cell(recording->id), event, unit, method);
	return 0;
}

static bool ran_all_the_time(const struct count_row *row)
{
	return row->flags & COUNT_UNTIMED ||
	       (row->running_ns && row->running_ns == row->enabled_ns);
}

/* A multiplexed counter ran for only a part of the time that it was wanted. */
static struct cell scaled_value(const struct count_row *row)
{
	if (ran_all_the_time(row) || row->running_ns > row->enabled_ns)
		return int_cell(row->value);
	if (!row->running_ns)
		return null_cell();

	long double scaled = (long double)row->value * row->enabled_ns / row->running_ns + 0.5;

	return int_cell(scaled < (long double)INT64_MAX ? (int64_t)scaled : INT64_MAX);
}

static void end_row(struct counts *counts)
{
	if (EXCHANGE(counts->nr_values, 0))
		interval_table_add(&counts->table, counts->row, NR_COLUMNS);
}

static bool continues_row(const struct counts *counts, struct count_key key, struct cell enabled)
{
	const struct cell *row = counts->row;

	return counts->nr_values && counts->nr_values < COUNTERS_PER_ROW &&
	       row[OWNER].integer == key.owner &&
	       row[COUNTER].integer + (int64_t)counts->nr_values == key.counter &&
	       row[RUNNING].type == SQLITE_NULL && row[ENABLED].type == enabled.type &&
	       row[ENABLED].integer == enabled.integer;
}

static void add_count(struct counts *counts, struct count_key key, const struct count_row *count)
{
	bool is_timed = !(count->flags & COUNT_UNTIMED), is_plain = ran_all_the_time(count);
	struct cell enabled = is_timed ? int_cell(count->enabled_ns) : null_cell();
	struct cell value = scaled_value(count), *row = counts->row;
	bool added;
	struct count_sum *sum = map_get(&counts->sums, &key, sizeof(key), &added);

	if (added)
		*sum = (struct count_sum){ null_cell(), null_cell(), null_cell() };
	cell_add(&sum->value, value);
	cell_add(&sum->enabled_ns, enabled);
	cell_add(&sum->running_ns, int_cell_if(is_timed, count->running_ns));

	if (!is_plain || !continues_row(counts, key, enabled)) {
		end_row(counts);
		row[OWNER] = int_cell(key.owner);
		row[COUNTER] = int_cell(key.counter);
		for (size_t i = 0; i < COUNTERS_PER_ROW; i++)
			row[FIRST_VALUE + i] = null_cell();
		row[ENABLED] = enabled;
		row[RUNNING] = int_cell_if(!is_plain, count->running_ns);
		row[SCALED] = is_plain ? null_cell() : value;
	}
	row[FIRST_VALUE + counts->nr_values++] = int_cell(count->value);
}

int counts_add(struct counts *counts, const struct note *note, struct error *cause)
{
	struct note_rows rows = note_rows(note);
	struct count_row row;
	int status = 0;

	while (!status && note_next_row(&rows, &row, sizeof(row))) {
		const int64_t *counter = map_find_u64(&counts->counter_keys, row.counter);

		if (counter)
			add_count(counts,
				  (struct count_key){ *counter,
						      registry_owner(counts->cgroups, row.cgroup_id,
								     row.flags & COUNT_IDLE) },
				  &row);
		else
			status =
				fail(cause, "counter %" PRIu64 " was never described", row.counter);
	}
	end_row(counts);
	interval_table_end_note(&counts->table, &rows);
	return status ?: cursor_check(&rows.rest, cause);
}

void counts_end_segment(struct counts *counts)
{
	struct inserter *rows = store_inserter(
		counts->table.recording->store,
		"_count_sum (segment_id, position, counter_key, owner_key, value, enabled_ns, running_ns)");
	int64_t position = 0;

	map_for_each(struct count_sum, sum, &counts->sums) {
		const struct count_key *key = map_key(&counts->sums, sum);

		INSERT(rows, int_cell(counts->table.segment->id), int_cell(position++),
		       int_cell(key->counter), int_cell(key->owner), sum->value, sum->enabled_ns,
		       sum->running_ns);
	}
	map_clear(&counts->sums);
}
