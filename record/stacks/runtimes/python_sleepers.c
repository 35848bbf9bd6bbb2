#include "record/stacks/runtimes/python_sleepers.h"

#include "base/clock.h"
#include "bpf/python_frames.h"
#include "record/stacks/runtimes/python_codes.h"

enum { MAX_FRAMES_READ = 1 << 16 }; /* in one process */

struct reading {
	struct python_walk walk;
	struct remote *remote;
	struct python_codes codes;
};

static inline bool python_copy(struct python_walk *walk, void *to, __u64 size, __u64 address)
{
	return remote_read(container_of(walk, struct reading, walk)->remote, address, to, size);
}

static inline bool python_meet_code(struct python_walk *walk)
{
	struct python_codes *codes = &container_of(walk, struct reading, walk)->codes;

	if (!python_fingerprint_code(walk))
		return false;
	if (python_codes_have(codes, walk->last_fingerprint))
		return true;

	size_t size = python_describe_code(walk);

	python_codes_add(codes, &walk->code, size);
	return size > 0;
}

static void read_thread(struct reading *reading, struct python_sleepers *sleepers)
{
	struct python_walk *walk = &reading->walk;
	struct python_sleeper sleeper = { .thread_id = python_thread_id(walk, walk->thread) };

	walk->frame = python_innermost_frame(walk, walk->thread);
	if (!walk->frame)
		return;
	python_begin_stack(walk);
	for (int i = 0; i < MAX_PYTHON_FRAMES && python_take_frame(walk); i++)
		sleepers->nr_frames++;
	if (python_codes_resolve(&reading->codes, &walk->stack, &sleeper.overlay))
		vector_add(&sleepers->threads, sleeper);
}

void python_sleepers_read(struct python_sleepers *sleepers, struct remote *remote,
			  const struct python_program *program)
{
	AUTO_FREE struct reading *reading = NEW(struct reading);
	struct python_walk *walk = &reading->walk;

	reading->remote = remote;
	reading->codes = python_codes_empty();
	walk->program = *program;
	sleepers->start_ns = remote->wanted_ns = clock_ns(CLOCK_MONOTONIC);
	python_begin_threads(walk);
	for (int i = 0; i < MAX_PYTHON_THREADS && sleepers->nr_frames < MAX_FRAMES_READ &&
			!python_codes_are_full(&reading->codes) && python_next_thread(walk);
	     i++)
		if (walk->thread)
			read_thread(reading, sleepers);
	sleepers->end_ns = clock_ns(CLOCK_MONOTONIC);
	python_codes_clear(&reading->codes);
}

void python_sleepers_release(struct python_sleepers *sleepers)
{
	vector_for_each(sleeper, &sleepers->threads)
		overlay_release(&sleeper->overlay);
	vector_release(&sleepers->threads);
	*sleepers = (struct python_sleepers){ 0 };
}

const struct overlay *python_sleepers_find(const struct python_sleepers *sleepers,
					   const struct sleeper *sleeper)
{
	if (sleeper->began_ns > sleepers->start_ns || sleeper->end_ns < sleepers->end_ns)
		return NULL;
	vector_for_each(thread, &sleepers->threads)
		if (python_is_thread(thread->thread_id, sleeper->thread_pointer))
			return &thread->overlay;
	return NULL;
}
