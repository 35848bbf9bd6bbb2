#include "analyze/ingest/events.h"

#include "base/text.h"
#include "perfdata/event_names.h"

static char *name_of(const struct recorded_event *event, struct tracepoints *tracepoints)
{
	const struct tracepoint *tracepoint =
		event->attr.type == PERF_TYPE_TRACEPOINT ?
			tracepoints_find(tracepoints, event->attr.config) :
			NULL;

	if (event->name || tracepoint)
		return xstrdup(event->name ? event->name : tracepoint->name);
	return event_name_of(&event->attr);
}

static const char *unit_of(const struct recorded_event *event, const struct sum *total)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_clock =
		attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						     attr->config == PERF_COUNT_SW_TASK_CLOCK);
	/* Without a period in the sample a rate stands in, and old kernels wrote 1. */
	bool has_true_period =
		(attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ) || !attr->freq) &&
		!(total->samples && total->period == total->samples);

	return text_equal(event->name, OFFCPU_EVENT_NAME) || (is_clock && has_true_period) ?
		       "ns" :
		       "count";
}

void events_store(struct recording *recording, const struct metadata *metadata,
		  struct tracepoints *tracepoints, const sum_vector *totals)
{
	struct inserter *rows = store_replacer(
		recording->store,
		"events (event_key, recording_id, event_index, name, unit, sample_count, period_sum)");

	for (uint32_t index = 0; index < metadata->events.len; index++) {
		const struct recorded_event *event = metadata->events.items[index];
		AUTO_FREE char *name = name_of(event, tracepoints);
		struct sum total = index < totals->len ? totals->items[index] : (struct sum){ 0 };

		INSERT(rows, int_cell(event_key(recording, index)), int_cell(recording->id),
		       int_cell(index), text_cell(name), text_cell(unit_of(event, &total)),
		       int_cell(total.samples), int_cell(total.period));
	}
}
