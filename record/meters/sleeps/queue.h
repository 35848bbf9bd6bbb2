/*
 * Sleeps on their way into the file. Each becomes a sample and a row of NOTE_SLEEPS, once the
 * unwinder has finished its stacks. Sums whose copies turn out to be the same stack are merged.
 */
#pragma once

#include "bpf/offcpu.h"
#include "record/meters/sleeps/stack_book.h"
#include "record/session/session.h"

struct queued_sleep {
	struct sleep_key key; /* without a generation, it stays a sample of its own */
	struct sleep_sum sum;
};

typedef VECTOR(struct queued_sleep) sleep_list;

struct sleep_queue {
	struct session *session;
	const struct event *event;
	struct stack_book *stacks;
	sleep_list sleeps;
};

/* Writes those that are ready, with no time later than `latest_ns`. */
void sleep_queue_write(struct sleep_queue *queue, uint64_t latest_ns);
