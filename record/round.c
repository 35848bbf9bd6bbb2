#include <limits.h>

#include "perfdata/sample.h"
#include "perfdata/sideband.h"
#include "record/recorder.h"

enum { LARGEST_SIDEBAND_RECORD = PATH_MAX + 256 };

/* For any record but a sample. */
static uint64_t trailer_time(const struct perf_event_header *record)
{
	const struct record_trailer *end = (const void *)((const char *)record + record->size);

	return end[-1].time_ns;
}

static uint64_t cgroup_of(const struct recorder *recorder, const struct sample_head *sample)
{
	const uint64_t *end = (const void *)((const char *)sample + sample->header.size);

	return recorder->sampler.has_cgroup_ids ? end[-1] : 0;
}

void round_count_sample(struct recorder *recorder, const struct sample_head *sample)
{
	uint64_t cgroup_id = cgroup_of(recorder, sample);
	struct sampled_process *process = recorder->round.latest;
	bool is_new = false;

	recorder->nr_samples++;
	/* At a high rate, most samples are of the same task as the one before. */
	if (!process || process->pid != (pid_t)sample->pid)
		process = map_get_u64(&recorder->round.sampled, sample->pid, &is_new);
	if (is_new)
		processes_sampled(&recorder->processes, sample->pid);
	if (process->cgroup_id != cgroup_id)
		cgroup_names_use(&recorder->cgroup_names, cgroup_id, true);
	*process = (struct sampled_process){ sample->pid, cgroup_id, sample->time_ns };
	recorder->round.latest = process;
}

/* The records go from the ring to the file in as few pieces as its wrapping allows. */
static void take_samples(struct recorder *recorder, struct ring *ring, uint64_t until_ns)
{
	const char *run = NULL;
	size_t run_size = 0;

	ring_begin(ring);
	for (const struct perf_event_header *record; (record = ring_peek(ring));) {
		const struct sample_head *sample = (const void *)record;

		if (record->type != PERF_RECORD_SAMPLE)
			losses_count(&recorder->losses, record);
		else if (sample->time_ns < until_ns)
			round_count_sample(recorder, sample);
		else
			break;
		if (run_size && run + run_size != (const char *)record)
			writer_records(recorder->session.writer, run, EXCHANGE(run_size, 0));
		if (!run_size)
			run = (const char *)record;
		run_size += record->size;
		ring_skip(ring, record);
	}
	if (run_size)
		writer_records(recorder->session.writer, run, run_size);
	recorder->losses.room_is_short |= ring_end(ring);
}

static void deliver_message(struct recorder *recorder, int cpu,
			    const struct perf_event_header *record)
{
	vector_for_each(added, &recorder->sampler.added) {
		struct cursor body = record_body(record);
		const struct event_fd *source = event_fd_on(added->event, WHOLE_SYSTEM, cpu);
		struct sample sample;

		sample_parse(&added->event->attr, &body, &sample);
		if (source && source->id == sample.id && added->addon->ops->sample)
			added->addon->ops->sample(added->addon, &sample);
	}
}

void round_take_messages(struct recorder *recorder)
{
	struct rings *rings = &recorder->sampler.message_rings;

	vector_for_each(ring, &rings->by_cpu) {
		ring_begin(ring);
		for (const struct perf_event_header *record; (record = ring_peek(ring));) {
			if (record->type == PERF_RECORD_SAMPLE) {
				deliver_message(recorder, ring - rings->by_cpu.items, record);
			} else {
				losses_count(&recorder->losses, record);
				writer_records(recorder->session.writer, record, record->size);
			}
			ring_skip(ring, record);
		}
		recorder->losses.room_is_short |= ring_end(ring);
	}
}

/*
 * Where several events listen, the kernel may give a KSYMBOL too large a size, with the trailer
 * short of its end.
 */
static uint64_t sideband_time(const struct perf_event_header *record)
{
	if (record->type != PERF_RECORD_KSYMBOL)
		return trailer_time(record);

	struct cursor body = record_body(record);
	struct record_trailer trailer = { 0 };

	ksymbol_record_parse(&body);
	cursor_bytes(&body, cursor_left(&body) % 8, "padding");

	const void *bytes = cursor_bytes(&body, sizeof(trailer), "the trailer");

	if (bytes)
		memcpy(&trailer, bytes, sizeof(trailer));
	return trailer.time_ns;
}

static void queue_sideband(struct recorder *recorder, struct ring *ring, uint64_t until_ns)
{
	struct round *round = &recorder->round;

	ring_begin(ring);
	/* A LOST record comes only with the next one that fits, which may be a long time off. */
	if (ring->head - ring->tail + LARGEST_SIDEBAND_RECORD > ring->size)
		recorder->losses.sideband_is_stale = true;
	for (const struct perf_event_header *record; (record = ring_peek(ring));) {
		struct queued_record queued = { sideband_time(record), round->sideband.len };

		if (queued.time_ns >= until_ns)
			break;
		vector_add(&round->queue, queued);
		vector_append(&round->sideband, record, record->size);
		ring_skip(ring, record);
	}
	recorder->losses.room_is_short |= ring_end(ring);
}

static int compare_queued(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->offset, b->offset);
}

static void apply_sideband(struct recorder *recorder, const struct perf_event_header *record,
			   uint64_t time_ns)
{
	struct cursor body = record_body(record);
	struct cgroup_record cgroup;

	switch (record->type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_FORK:
	case PERF_RECORD_MMAP2:
		processes_apply(&recorder->processes, record, time_ns);
		break;
	case PERF_RECORD_CGROUP:
		cgroup = cgroup_record_parse(&body);
		cgroup_names_add(&recorder->cgroup_names, cgroup.id, cgroup.path, time_ns);
		break;
	default:
		recorder->losses.sideband_is_stale |= record->type == PERF_RECORD_LOST;
		losses_count(&recorder->losses, record);
		writer_records(recorder->session.writer, record, record->size);
	}
}

/* A process forks on one CPU and maps on another, so the table needs the rings merged. */
static void take_sideband(struct recorder *recorder, uint64_t until_ns)
{
	struct round *round = &recorder->round;

	vector_for_each(ring, &recorder->sampler.sideband_rings.by_cpu)
		queue_sideband(recorder, ring, until_ns);
	vector_sort(&round->queue, compare_queued);
	vector_for_each(queued, &round->queue)
		apply_sideband(recorder, (const void *)(round->sideband.items + queued->offset),
			       queued->time_ns);
	round->queue.len = round->sideband.len = 0;
}

void round_run(struct recorder *recorder, uint64_t until_ns)
{
	struct round *round = &recorder->round;

	recorder->losses.room_was_short |= EXCHANGE(recorder->losses.room_is_short, false);
	vector_for_each(ring, &recorder->sampler.sample_rings.by_cpu)
		take_samples(recorder, ring, until_ns);
	round_take_messages(recorder);
	take_sideband(recorder, until_ns);
	cgroup_names_end_round(&recorder->cgroup_names);

	map_for_each(struct sampled_process, process, &round->sampled) {
		mute_ids_sampled(&recorder->mute_ids, &recorder->session, process->pid,
				 process->cgroup_id, process->time_ns);
		if (process->pid <= 0)
			continue;
		processes_look_up(&recorder->processes, process->pid);
		ADDONS_CALL(recorder, sampled, process->pid, process->cgroup_id);
	}
	processes_end_round(&recorder->processes);
	map_clear(&round->sampled);
	round->latest = NULL;
	ADDONS_CALL(recorder, drained);

	/* An add-on's samples may be as old as the interval, which then is the readers' round. */
	if (!recorder->sampler.added.len)
		writer_end_round(recorder->session.writer);
}
