#include "analyze/ingest/measures.h"

#include <inttypes.h>

struct measures {
	struct recording *recording;
	struct registry *cgroups;
	struct map counter_keys; /* by the index that the file uses */
	struct inserter *counter_rows, *count_rows, *wait_rows, *throttling_rows;
};

struct measures *measures_new(struct recording *recording, struct registry *cgroups)
{
	struct measures *measures = NEW(struct measures);
	struct store *store = recording->store;

	*measures = (struct measures){
		recording,
		cgroups,
		MAP_OF(int64_t),
		store_inserter(store, "counters (counter_key, recording_id, event, unit, method)"),
		store_inserter(store, "_count (counter_key, start_ns, end_ns, cgroup_key, is_idle, "
				      "value, raw_value, enabled_ns, running_ns)"),
		store_inserter(store, "_wait (recording_id, start_ns, end_ns, cgroup_key, cause, "
				      "other_cgroup_key, wait_ns)"),
		store_inserter(store,
			       "_throttling (recording_id, start_ns, end_ns, cgroup_key, "
			       "quota_ns, period_ns, periods, throttled_periods, throttled_ns)"),
	};
	return measures;
}

void measures_free(struct measures *measures)
{
	if (!measures)
		return;
	map_clear(&measures->counter_keys);
	free(measures);
}

int measures_add_counter(struct measures *measures, const struct note *note, struct error *cause)
{
	struct cell event = text_cell(note_text(note, "event"));
	struct cell unit = text_cell(note_text(note, "unit"));
	struct cell method = text_cell(note_text(note, "method"));

	if (!event.size || !unit.size || !method.size)
		return fail(cause, "a counter lacks its event, unit or method");

	int64_t *key = map_get_u64(&measures->counter_keys, note_number(note, "index"), NULL);

	*key = measures->recording->next.counter++;
	INSERT(measures->counter_rows, int_cell(*key), int_cell(measures->recording->id), event,
	       unit, method);
	return 0;
}

static struct cell time_cell(struct measures *measures, uint64_t clock_ns)
{
	return int_cell(recording_time(measures->recording, clock_ns));
}

static struct cell cgroup_cell(struct measures *measures, uint64_t id)
{
	return key_cell(registry_key(measures->cgroups, id));
}

/* A multiplexed counter ran for only a part of the time that it was wanted. */
static struct cell scaled_value(const struct count_row *row)
{
	if (row->flags & COUNT_UNTIMED || (row->running_ns && row->running_ns >= row->enabled_ns))
		return int_cell(row->value);
	if (!row->running_ns)
		return null_cell();

	long double scaled = (long double)row->value * row->enabled_ns / row->running_ns + 0.5;

	return int_cell(scaled < (long double)INT64_MAX ? (int64_t)scaled : INT64_MAX);
}

int measures_add_counts(struct measures *measures, const struct note *note, struct error *cause)
{
	struct note_rows rows = note_rows(note);
	struct count_row row;

	while (note_next_row(&rows, &row, sizeof(row))) {
		const int64_t *key = map_find_u64(&measures->counter_keys, row.counter);
		bool is_timed = !(row.flags & COUNT_UNTIMED);

		if (!key)
			return fail(cause, "counter %" PRIu64 " was never described", row.counter);
		INSERT(measures->count_rows, int_cell(*key), time_cell(measures, rows.start_ns),
		       time_cell(measures, rows.end_ns), cgroup_cell(measures, row.cgroup_id),
		       int_cell(!!(row.flags & COUNT_IDLE)), scaled_value(&row),
		       int_cell(row.value), int_cell_if(is_timed, row.enabled_ns),
		       int_cell_if(is_timed, row.running_ns));
	}
	return cursor_check(&rows.rest, cause);
}

int measures_add_waits(struct measures *measures, const struct note *note, struct error *cause)
{
	static const char *const causes[] = {
		[WAIT_QUOTA] = "quota",
		[WAIT_SELF] = "self",
		[WAIT_NEIGHBOUR] = "neighbour",
		[WAIT_WAKEUP] = "wakeup",
	};
	struct note_rows rows = note_rows(note);
	struct wait_row row;

	while (note_next_row(&rows, &row, sizeof(row))) {
		if (row.cause >= ARRAY_SIZE(causes) || !causes[row.cause])
			return fail(cause, "a wait has the unknown cause %" PRIu64, row.cause);
		INSERT(measures->wait_rows, int_cell(measures->recording->id),
		       time_cell(measures, rows.start_ns), time_cell(measures, rows.end_ns),
		       cgroup_cell(measures, row.cgroup_id), text_cell(causes[row.cause]),
		       cgroup_cell(measures, row.other_cgroup_id), int_cell(row.wait_ns));
	}
	return cursor_check(&rows.rest, cause);
}

int measures_add_throttling(struct measures *measures, const struct note *note, struct error *cause)
{
	struct note_rows rows = note_rows(note);
	struct throttling_row row;

	while (note_next_row(&rows, &row, sizeof(row)))
		INSERT(measures->throttling_rows, int_cell(measures->recording->id),
		       time_cell(measures, rows.start_ns), time_cell(measures, rows.end_ns),
		       cgroup_cell(measures, row.cgroup_id), key_cell(row.quota_ns),
		       int_cell(row.period_ns), int_cell(row.periods),
		       int_cell(row.throttled_periods), int_cell(row.throttled_ns));
	return cursor_check(&rows.rest, cause);
}
