#include "analyze/ingest/samples.h"

#include <inttypes.h>

#include "base/text.h"
#include "cgroup/hierarchy.h"

static const char idle_comm[] = "swapper";

struct samples {
	struct recording *recording;
	const struct metadata *metadata;
	struct tasks *tasks;
	struct code_map *code;
	struct chains *chains;
	struct trace_samples *traces;
	struct sleeps *sleeps;
	struct map last_values; /* of each counter that samples read */
	VECTOR(struct sample_row) rows; /* of the current record */
};

struct samples *samples_new(struct recording *recording, const struct metadata *metadata,
			    struct tasks *tasks, struct code_map *code, struct chains *chains,
			    struct trace_samples *traces, struct sleeps *sleeps)
{
	struct samples *samples = NEW(struct samples);

	*samples = (struct samples){ recording, metadata, tasks,  code,
				     chains,	traces,	  sleeps, .last_values = MAP_OF(uint64_t) };
	return samples;
}

void samples_free(struct samples *samples)
{
	if (!samples)
		return;
	map_clear(&samples->last_values);
	vector_release(&samples->rows);
	free(samples);
}

static bool is_off_cpu(const struct recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       text_equal(event->name, OFFCPU_EVENT_NAME);
}

/*
 * Newer perf wraps an off-CPU sample in the raw data of a BPF output sample, whose own fields are
 * about the task that ran when the sleeper woke.
 */
static int unwrap_off_cpu(const struct samples *samples, struct sample *sample, bool swap,
			  struct error *cause)
{
	struct cursor raw = cursor_over(sample->raw, sample->raw_size, swap);

	sample->pid = cursor_u32(&raw, "the sleeper's pid");
	sample->tid = cursor_u32(&raw, "the sleeper's tid");
	sample->period = cursor_u64(&raw, "the sleep's length");
	sample->chain_len = cursor_u64(&raw, "the sleeper's call chain's length");
	sample->chain =
		cursor_array(&raw, sample->chain_len, sizeof(uint64_t), "the sleeper's call chain");
	sample->cgroup_id = cursor_u64(&raw, "the sleeper's cgroup id");
	if (cursor_check(&raw, cause))
		return -1;

	struct cursor chain =
		cursor_over(sample->chain, sample->chain_len * sizeof(uint64_t), swap);

	cursor_u64(&chain, "the context marker");
	sample->ip = cursor_u64(&chain, "the first frame");
	/* Some versions exchange the two in the samples that they send at once. */
	if (!tasks_know(samples->tasks, sample->pid, sample->tid) &&
	    tasks_know(samples->tasks, sample->tid, sample->pid))
		sample->pid = EXCHANGE(sample->tid, sample->pid);
	return 0;
}

static void add_row(struct samples *samples, const struct sample_row *shared, uint32_t event_index,
		    uint64_t period)
{
	struct sample_row *row = vector_add(&samples->rows, *shared);

	row->id = samples->recording->next.sample++;
	row->owner.event_index = event_index;
	row->period = period;
}

/* A sample that reads counters stands for one sample of each that has grown, by that much. */
static void add_rows_of_values(struct samples *samples, const struct sample_row *shared,
			       const struct record *record, const struct sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;

	for (uint64_t i = 0; i < sample->nr_values; i++) {
		struct sample_value read = sample_value(attr, sample, i, record->body.swap);
		const struct recorded_event *event = metadata_event(samples->metadata, read.id);

		if (!event) {
			diagnose(&samples->recording->diagnostics, "unknown_counters",
				 AFFECTS_SAMPLES, 1,
				 "these values were skipped: the id %" PRIu64
				 " belongs to no event",
				 read.id);
			continue;
		}

		/* Each thread has an inherited counter of its own, under the parent's id. */
		const uint64_t key[] = { read.id, attr->inherit ? sample->tid : 0 };
		uint64_t *last = map_get(&samples->last_values, key, sizeof(key), NULL);
		uint64_t before = EXCHANGE(*last, read.value);
		/* It runs backwards when a new thread has taken over an old one's tid. */
		uint64_t growth = read.value >= before ? read.value - before : read.value;

		if (growth)
			add_row(samples, shared, event->index, growth);
	}
}

/* Tasks outside the recorder's pid namespace have the tid 0 too, but they run elsewhere. */
static bool is_idle(const struct sample *sample, unsigned int cpumode)
{
	return !sample->tid && !sample->pid && cpumode != PERF_RECORD_MISC_USER &&
	       (!sample->cgroup_id || (uint32_t)sample->cgroup_id == ROOT_CGROUP_ID);
}

static void describe_task(struct samples *samples, const struct sample *sample,
			  struct sample_owner *owner, struct raw_stack *raw)
{
	owner->pid = sample->pid;
	owner->tid = sample->tid;
	owner->is_idle = is_idle(sample, raw->cpumode);
	if (owner->is_idle)
		owner->comm = owner->process = idle_comm;
	if (!sample->tid || (sample->tid == UNKNOWN_ID && sample->pid == UNKNOWN_ID))
		return;

	bool has_thread = sample->tid != UNKNOWN_ID;
	struct task *task =
		tasks_get(samples->tasks, sample->pid, has_thread ? sample->tid : sample->pid);

	owner->comm = has_thread ? task->comm : NULL;
	owner->process = task->leader->comm;
	owner->life = task->life;
	raw->space = code_map_space(samples->code, task, sample->time);
}

int samples_add(struct samples *samples, struct record *record, struct error *cause)
{
	const struct perf_event_attr *attr = &record->event->attr;
	uint64_t fields = attr->sample_type;
	bool swap = record->body.swap, is_sleep = is_off_cpu(record->event);
	unsigned int cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct sample sample;

	if (fields & ~KNOWN_SAMPLE_BITS)
		return fail(cause,
			    "its event has sample fields (0x%" PRIx64
			    ") that need a newer cganalyze",
			    fields & ~(uint64_t)KNOWN_SAMPLE_BITS);
	sample_parse(attr, &record->body, &sample);
	if (cursor_failed(&record->body))
		return cursor_check(&record->body, cause);
	if (is_sleep && fields & PERF_SAMPLE_RAW) {
		if (unwrap_off_cpu(samples, &sample, swap, cause))
			return -1;
		fields |= PERF_SAMPLE_IP | PERF_SAMPLE_TID;
		cpumode = PERF_RECORD_MISC_USER;
	}

	bool is_made_up = sample.time >= FIRST_MADE_UP_TIME;
	struct raw_stack raw = {
		.cpumode = cpumode,
		.has_ip = fields & PERF_SAMPLE_IP && (sample.ip || !is_sleep),
		.ip = sample.ip,
		.chain = sample.chain,
		.chain_len = sample.chain_len,
		.tid = sample.tid,
		.time_ns = sample.time,
	};
	struct sample_row row = {
		.owner = { .cgroup_id = sample.cgroup_id,
			   .pid = UNKNOWN_ID,
			   .tid = UNKNOWN_ID,
			   .life = NO_LIFE },
		.time = sample.time && !is_made_up ?
				int_cell(recording_time(samples->recording, sample.time)) :
				null_cell(),
		.cpu = int_cell_if(fields & PERF_SAMPLE_CPU && sample.cpu != UNKNOWN_ID &&
					   !is_made_up,
				   sample.cpu),
	};

	if (fields & PERF_SAMPLE_TID)
		describe_task(samples, &sample, &row.owner, &raw);
	samples->rows.len = 0;
	if (fields & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
		add_rows_of_values(samples, &row, record, &sample);
	else
		add_row(samples, &row, record->event->index, sample.period);
	if (!samples->rows.len)
		return 0;

	if (attr->type == PERF_TYPE_TRACEPOINT && sample.raw &&
	    samples->rows.items[0].owner.event_index == record->event->index)
		trace_samples_add(samples->traces, attr->config, samples->rows.items[0].id,
				  &sample);
	if (is_sleep)
		sleeps_add(samples->sleeps, &sample, samples->rows.items);
	chains_add(samples->chains, attr, &sample, swap, raw,
		   (struct sample_rows){ samples->rows.items, samples->rows.len });
	return 0;
}
