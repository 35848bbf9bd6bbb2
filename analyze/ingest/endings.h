/*
 * How a stack ends whose chain does not say: one that the kernel made from frame pointers.
 *
 * It is judged by the names of its outermost frames. So `root` says that it has arrived, though not
 * that every function on the way had a frame pointer.
 */
#pragma once

#include "analyze/ingest/frames.h"
#include "perfdata/ending.h"

struct endings {
	struct frames *frames;
	VECTOR(uint8_t) standings; /* by frame */
};

void endings_release(struct endings *endings);

/* `stack` has frames of the recording, innermost first. A kernel thread has no user space. */
enum ending endings_judge(struct endings *endings, const uint32_t *stack, size_t len,
			  bool has_user_space);
