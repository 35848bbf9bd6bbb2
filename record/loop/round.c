#include "record/loop/round.h"

#include <limits.h>
#include <sys/param.h>

#include "perfdata/encode.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"

enum { LARGEST_SIDEBAND_RECORD = PATH_MAX + 256 };

/* Of CPU time. The side-band and the files of short processes cannot wait for ever. */
#define PATIENT_NS (250 * NSEC_PER_MSEC)
#define LONGEST_LOOK_PAUSE_NS (30 * NSEC_PER_MSEC) /* well below PATIENT_NS */

void round_init(struct round *round, struct session *session, struct sampler *sampler)
{
	*round = (struct round){ session, sampler, .sampled = MAP_OF(struct sampled_process) };
	spills_init(&round->spills, sampler);
	sample_finisher_init(&round->finisher, session);
	processes_init(&round->processes, session);
}

void round_release(struct round *round)
{
	sample_finisher_release(&round->finisher);
	processes_release(&round->processes);
	cgroup_names_release(&round->cgroup_names);
	map_clear(&round->sampled);
	vector_release(&round->mended);
	vector_release(&round->sideband);
	vector_release(&round->queue);
}

/* For any record but a sample. */
static const struct record_trailer *trailer_of(const struct perf_event_header *record)
{
	const struct record_trailer *end = (const void *)((const char *)record + record->size);

	return end - 1;
}

static uint64_t cgroup_of(const struct round *round, const struct sample_head *sample)
{
	const uint64_t *end = (const void *)((const char *)sample + sample->header.size);

	/* An id is never 0, and an empty AUX field is. */
	return round->sampler->has_cgroup_ids ? end[-1] ?: end[-2] : 0;
}

/*
 * Since "perf: Fix sample vs do_exit()" (Linux 6.16, and older stable kernels), an exiting task has
 * an empty copy of its stack. The kernel then writes a zero word that it has not reserved, which
 * pushes the last field out of the record. So we ask for an empty AUX field behind the cgroup id,
 * and move the id back if it has landed there.
 */
static const struct perf_event_header *mend_cgroup_id(struct round *round,
						      const struct perf_event_header *record)
{
	const uint64_t *end = (const void *)((const char *)record + record->size);

	if (!end[-1])
		return record;
	round->mended.len = 0;
	put_bytes(&round->mended, record, record->size - 2 * sizeof(uint64_t));
	put_u64(&round->mended, end[-1]);
	put_u64(&round->mended, 0);
	return (const void *)round->mended.items;
}

void round_count_sample(struct round *round, const struct sample_head *sample, uint64_t cgroup_id)
{
	struct sampled_process *process = round->latest;
	bool is_new = false;

	round->nr_samples++;
	/* At a high rate, most samples are of the same task as the one before. */
	if (!process || process->pid != (pid_t)sample->pid)
		process = map_get_u64(&round->sampled, sample->pid, &is_new);
	if (is_new)
		processes_sampled(&round->processes, sample->pid);
	if (process->cgroup_id != cgroup_id)
		cgroup_names_use(&round->cgroup_names, cgroup_id, true);
	*process = (struct sampled_process){ sample->pid, cgroup_id, sample->time_ns };
	round->latest = process;
}

static const struct perf_event_header *peek(const struct spill *spill, struct ring *ring)
{
	return spill_peek(spill) ? &spill_peek(spill)->record : ring_peek(ring);
}

static void skip(struct spill *spill, struct ring *ring, const struct perf_event_header *record)
{
	if (spill_peek(spill))
		spill_skip(spill);
	else
		ring_skip(ring, record);
}

/* Leaves the records where they are: their stacks need the side-band of this round. */
static void count_samples(struct round *round, size_t cpu, uint64_t until_ns)
{
	struct ring *ring = &round->sampler->sample_rings.by_cpu.items[cpu];
	struct spill *spill = &round->spills.by_cpu.items[cpu];
	uint64_t start = ring->tail;

	ring_begin(ring);
	for (const struct perf_event_header *record; (record = peek(spill, ring));) {
		const struct sample_head *sample = (const void *)record;

		if (record->type != PERF_RECORD_SAMPLE)
			losses_count(&round->losses, record);
		else if (sample->time_ns < until_ns)
			round_count_sample(round, sample, cgroup_of(round, sample));
		else
			break;
		spill->nr_due++;
		skip(spill, ring, record);
	}
	ring->tail = start;
	spill->next = 0;
}

static void announce_chain(struct round *round, const struct perf_event_attr *attr,
			   const struct perf_event_header *record)
{
	struct cursor body = record_body(record);
	struct sample sample;

	sample_parse(attr, &body, &sample);
	ADDONS_CALL(round->session, chain, sample.pid, sample.chain_len ? sample.chain : &sample.ip,
		    sample.chain_len ?: 1);
	if (sample.user_abi)
		ADDONS_CALL(round->session, chain, sample.pid, sample.user_registers,
			    __builtin_popcountll(sample.user_register_mask));
	if (sample.user_stack_size)
		ADDONS_CALL(round->session, chain, sample.pid, sample.user_stack,
			    sample.user_stack_size / sizeof(uint64_t));
}

static bool is_duplicate(struct round *round, const struct event *event,
			 const struct sample_head *sample)
{
	struct duplicates *duplicates = &round->sampler->duplicates;

	return duplicates->are_possible &&
	       duplicates_contain(duplicates, event, sample->id, sample->tid, sample->cpu);
}

static void write_record(struct round *round, const struct perf_event_header *record,
			 bool is_hurried)
{
	struct session *session = round->session;
	const struct event *event = sampler_event_of(round->sampler, record);

	if (event && event->attr.sample_type & PERF_SAMPLE_AUX)
		record = mend_cgroup_id(round, record);
	if (event && is_duplicate(round, event, (const void *)record)) {
		round->nr_samples--;
	} else if (event && session->stacks && event->attr.sample_stack_user) {
		sample_finish(&round->finisher, &event->attr, record, is_hurried);
	} else {
		writer_records(session->writer, record, record->size);
		if (event)
			announce_chain(round, &event->attr, record);
	}
}

/* `ring` is the one that is being read. */
static void look_after_rings(struct round *round, struct ring *ring)
{
	uint64_t pause_ns = MIN(spills_patience_ns(&round->spills), LONGEST_LOOK_PAUSE_NS);

	if (!pause_ns || clock_ns(CLOCK_MONOTONIC) < round->looked_ns + pause_ns)
		return;
	round->losses.room_is_short |= ring_end(ring);
	spills_relieve(&round->spills);
	round->is_hurried = clock_ns(CLOCK_THREAD_CPUTIME_ID) - round->start_cpu_ns > PATIENT_NS;
	round->looked_ns = clock_ns(CLOCK_MONOTONIC);
}

static void write_samples(struct round *round, size_t cpu)
{
	struct ring *ring = &round->sampler->sample_rings.by_cpu.items[cpu];
	struct spill *spill = &round->spills.by_cpu.items[cpu];

	for (; spill->nr_due; spill->nr_due--) {
		look_after_rings(round, ring);

		const struct spilled *spilled = spill_peek(spill);
		const struct perf_event_header *record = peek(spill, ring);

		write_record(round, record, round->is_hurried || (spilled && spilled->is_bare));
		skip(spill, ring, record);
	}
	round->losses.room_is_short |= ring_end(ring);
}

/* A write may have to wait, so none happens while the spills' thread is kept out. */
static void claim_rings(struct round *round)
{
	writer_cork(round->session->writer);
	spills_pause(&round->spills);
}

static void release_rings(struct round *round)
{
	spills_resume(&round->spills);
	writer_uncork(round->session->writer);
}

/*
 * Where several events listen, the kernel may give a KSYMBOL too large a size, with the trailer
 * short of its end.
 */
static uint64_t sideband_time(const struct perf_event_header *record)
{
	if (record->type != PERF_RECORD_KSYMBOL)
		return trailer_of(record)->time_ns;

	struct cursor body = record_body(record);
	struct record_trailer trailer = { 0 };

	ksymbol_record_parse(&body);
	cursor_bytes(&body, cursor_left(&body) % 8, "padding");

	const void *bytes = cursor_bytes(&body, sizeof(trailer), "the trailer");

	if (bytes)
		memcpy(&trailer, bytes, sizeof(trailer));
	return trailer.time_ns;
}

static void queue_sideband(struct round *round, struct ring *ring, uint64_t until_ns)
{
	ring_begin(ring);
	/* A LOST record comes only with the next one that fits, which may be a long time off. */
	if (ring->head - ring->tail + LARGEST_SIDEBAND_RECORD > ring->size)
		round->losses.sideband_is_stale = true;
	for (const struct perf_event_header *record; (record = ring_peek(ring));) {
		struct queued_record queued = { sideband_time(record), round->sideband.len };

		if (queued.time_ns >= until_ns)
			break;
		vector_add(&round->queue, queued);
		vector_append(&round->sideband, record, record->size);
		ring_skip(ring, record);
	}
	round->losses.room_is_short |= ring_end(ring);
}

static int compare_queued(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->offset, b->offset);
}

static bool is_duplicate_sideband(struct round *round, const struct perf_event_header *record)
{
	const struct record_trailer *trailer = trailer_of(record);
	struct duplicates *duplicates = &round->sampler->duplicates;

	return duplicates->are_possible &&
	       duplicates_contain(duplicates, NULL, trailer->id, trailer->tid, trailer->cpu);
}

static void apply_sideband(struct round *round, const struct perf_event_header *record,
			   uint64_t time_ns)
{
	struct cursor body = record_body(record);
	struct cgroup_record cgroup;

	switch (record->type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_FORK:
	case PERF_RECORD_MMAP2:
		if (!is_duplicate_sideband(round, record))
			processes_apply(&round->processes, record, time_ns);
		break;
	case PERF_RECORD_CGROUP:
		cgroup = cgroup_record_parse(&body);
		cgroup_names_add(&round->cgroup_names, cgroup.id, cgroup.path, time_ns);
		break;
	default:
		round->losses.sideband_is_stale |= record->type == PERF_RECORD_LOST;
		losses_count(&round->losses, record);
		writer_records(round->session->writer, record, record->size);
	}
}

/* A process forks on one CPU and maps on another, so the table needs the rings merged. */
static void take_sideband(struct round *round, uint64_t until_ns)
{
	vector_for_each(ring, &round->sampler->sideband_rings.by_cpu)
		queue_sideband(round, ring, until_ns);
	vector_sort(&round->queue, compare_queued);
	vector_for_each(queued, &round->queue)
		apply_sideband(round, (const void *)(round->sideband.items + queued->offset),
			       queued->time_ns);
	round->queue.len = round->sideband.len = 0;
}

static void take_samples(struct round *round, uint64_t until_ns)
{
	struct stacks *stacks = round->session->stacks;

	map_for_each(struct sampled_process, process, &round->sampled)
		if (process->pid > 0)
			processes_look_up(&round->processes, process->pid);
	round->is_hurried = false;
	if (stacks) {
		round->start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		round->looked_ns = until_ns;
		stacks_begin_round(stacks, until_ns);
	}
	claim_rings(round);
	for (size_t cpu = 0; cpu < round->spills.by_cpu.len; cpu++)
		write_samples(round, cpu);
	release_rings(round);
	if (stacks)
		stacks_end_round(stacks);
}

void round_mark_end(struct round *round, uint64_t time_ns)
{
	if (!session_is_settled(round->session, round->marked_ns))
		return;
	writer_end_round(round->session->writer);
	round->marked_ns = time_ns;
}

void round_run(struct round *round, uint64_t until_ns)
{
	round->losses.room_was_short |= EXCHANGE(round->losses.room_is_short, false);
	claim_rings(round);
	for (size_t cpu = 0; cpu < round->spills.by_cpu.len; cpu++)
		count_samples(round, cpu, until_ns);
	release_rings(round);
	take_sideband(round, until_ns);
	cgroup_names_end_round(&round->cgroup_names);

	take_samples(round, until_ns);
	map_for_each(struct sampled_process, process, &round->sampled) {
		root_only_ids_sampled(&round->root_only_ids, round->session, process->pid,
				      process->cgroup_id, process->time_ns);
		if (process->pid > 0)
			ADDONS_CALL(round->session, sampled, process->pid, process->cgroup_id);
	}
	processes_end_round(&round->processes);
	map_clear(&round->sampled);
	round->latest = NULL;
	ADDONS_CALL(round->session, drained);

	/* An add-on's samples may be as old as the interval, which then is the readers' round. */
	if (!round->sampler->added.len)
		round_mark_end(round, until_ns);
}
