#include "record/loop/spill.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/thread.h"
#include "perfdata/encode.h"
#include "perfdata/sample.h"

enum { WORD = sizeof(uint64_t), MAX_WITH_COPIES = 32 << 20, MAX_SIZE = 64 << 20 };

static void add_trimmed(byte_vector *bytes, const struct perf_event_header *record,
			const struct sample *sample, size_t kept)
{
	const char *start = (const char *)record, *copy = sample->user_stack;
	const char *tail = copy + ((const uint64_t *)sample->user_stack)[-1] + WORD;

	put_bytes(bytes, start, copy - WORD - start);
	put_u64(bytes, kept);
	put_bytes(bytes, copy, kept);
	put_u64(bytes, MIN(sample->user_stack_size, kept));
	put_bytes(bytes, tail, start + record->size - tail);
}

static size_t size_of(const struct spilled *spilled)
{
	return offsetof(struct spilled, record) + spilled->record.size;
}

static void add_record(struct spills *spills, struct spill *spill,
		       const struct perf_event_header *record, bool is_bare)
{
	const struct event *event = sampler_event_of(spills->sampler, record);
	struct cursor body = record_body(record);
	struct sample sample = { 0 };

	if (event)
		sample_parse(&event->attr, &body, &sample);

	size_t reserved = sample.user_stack ? ((const uint64_t *)sample.user_stack)[-1] : 0;
	/* At least a word is kept: an empty copy has another layout. */
	size_t kept = reserved ? MAX(is_bare ? 0 : ALIGN8(sample.user_stack_size), WORD) : 0;
	size_t size = offsetof(struct spilled, record) + record->size - reserved + kept;
	byte_vector bytes = { xreallocarray(NULL, size, 1), 0, size };

	put_u64(&bytes, is_bare);
	if (reserved)
		add_trimmed(&bytes, record, &sample, kept);
	else
		put_bytes(&bytes, record, record->size);

	struct spilled *spilled = *vector_add(&spill->records, (void *)bytes.items);

	spilled->record.size = size - offsetof(struct spilled, record);
	spills->size += size;
}

/* On a machine that is short of CPU time, copying can be slower than the rings fill. */
static void empty_ring(struct spills *spills, struct ring *ring, struct spill *spill,
		       uint64_t copy_until_ns)
{
	const struct perf_event_header *record;

	ring_begin(ring);
	for (; spills->size < MAX_SIZE && (record = ring_peek(ring)); ring_skip(ring, record))
		add_record(spills, spill, record,
			   spills->size >= MAX_WITH_COPIES ||
				   clock_ns(CLOCK_MONOTONIC) > copy_until_ns);
	ring_end(ring);
}

static void add_missing_spills(struct spills *spills)
{
	while (spills->by_cpu.len < spills->sampler->sample_rings.by_cpu.len)
		vector_add(&spills->by_cpu, (struct spill){ 0 });
}

uint64_t spills_patience_ns(const struct spills *spills)
{
	return spills->sampler->copies_last_ns / 8;
}

void spills_relieve(struct spills *spills)
{
	struct rings *rings = &spills->sampler->sample_rings;
	uint64_t copy_until_ns = clock_ns(CLOCK_MONOTONIC) + spills_patience_ns(spills);

	for (size_t cpu = 0; spills->sampler->copies_last_ns && cpu < rings->by_cpu.len; cpu++)
		if (rings->by_cpu.items[cpu].data && ring_is_filling(&rings->by_cpu.items[cpu]))
			empty_ring(spills, &rings->by_cpu.items[cpu], &spills->by_cpu.items[cpu],
				   copy_until_ns);
}

static void *watch(void *argument)
{
	struct spills *spills = argument;

	pthread_mutex_lock(&spills->lock);
	while (!spills->must_stop) {
		struct timespec due = clock_deadline(spills->sampler->copies_last_ns / 4);

		pthread_cond_clockwait(&spills->stop, &spills->lock, CLOCK_MONOTONIC, &due);
		add_missing_spills(spills);
		spills_relieve(spills);
	}
	pthread_mutex_unlock(&spills->lock);
	return NULL;
}

void spills_init(struct spills *spills, struct sampler *sampler)
{
	*spills = (struct spills){ sampler, .lock = PTHREAD_MUTEX_INITIALIZER,
				   .stop = PTHREAD_COND_INITIALIZER };
}

void spills_start(struct spills *spills)
{
	spills->is_started = spills->sampler->copies_last_ns &&
			     thread_start(&spills->thread, "cgrec-spill", watch, spills);
}

static void drop_records(struct spills *spills, struct spill *spill, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		spills->size -= size_of(spill->records.items[i]);
		free(spill->records.items[i]);
	}
	spill->records.len -= count;
	memmove(spill->records.items, spill->records.items + count,
		spill->records.len * sizeof(struct spilled *));
}

void spills_release(struct spills *spills)
{
	pthread_mutex_lock(&spills->lock);
	spills->must_stop = true;
	pthread_cond_signal(&spills->stop);
	pthread_mutex_unlock(&spills->lock);
	if (EXCHANGE(spills->is_started, false))
		pthread_join(spills->thread, NULL);
	vector_for_each(spill, &spills->by_cpu) {
		drop_records(spills, spill, spill->records.len);
		vector_release(&spill->records);
	}
	vector_release(&spills->by_cpu);
}

void spills_pause(struct spills *spills)
{
	pthread_mutex_lock(&spills->lock);
	add_missing_spills(spills);
}

void spills_resume(struct spills *spills)
{
	vector_for_each(spill, &spills->by_cpu)
		drop_records(spills, spill, EXCHANGE(spill->next, 0));
	pthread_mutex_unlock(&spills->lock);
}
