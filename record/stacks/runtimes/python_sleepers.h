/*
 * The Python stacks of threads that fell asleep before the walker knew their process. The reader
 * thread follows the frames of all threads once. Those of a running thread change meanwhile, so a
 * stack is used only for a sleep that lasted through the whole reading.
 */
#pragma once

#include "bpf/python.h"
#include "record/stacks/runtimes/overlay.h"

struct python_sleeper {
	uint64_t thread_id;
	struct overlay overlay;
};

/* Of one process. All zeros is an empty one. */
struct python_sleepers {
	uint64_t start_ns, end_ns; /* of the reading */
	VECTOR(struct python_sleeper) threads;
	size_t nr_frames;
};

/* `program` has absolute addresses. */
void python_sleepers_read(struct python_sleepers *sleepers, struct remote *remote,
			  const struct python_program *program);
void python_sleepers_release(struct python_sleepers *sleepers);

/* NULL unless the reading shows this sleep. */
const struct overlay *python_sleepers_find(const struct python_sleepers *sleepers,
					   const struct sleeper *sleeper);
