/*
 * One CPU's ring buffer, into which any number of events write.
 *
 * A ring hangs on a dummy event of its own, not on one of its writers: it then outlives a task that
 * exits, and its wake-ups do not depend on who writes.
 */
#pragma once

#include "record/events/event.h"

struct ring {
	struct event *carrier;
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size;
	uint64_t head, tail;
	bool was_crowded;
	void *joined; /* holds the record that wraps around the end */
};

/* Rings of one size and purpose, at most one a CPU. */
struct rings {
	size_t size; /* a power of two */
	bool was_refused; /* for lack of memory that may be locked */
	VECTOR(struct ring) by_cpu; /* data is NULL where there is none */
};

/* Sends the event's records to the rings. New rings join the epoll set. */
int rings_attach(struct rings *rings, const struct event *event, int epoll_fd, struct error *err);
void rings_release(struct rings *rings);

/* Reading: begin, then peek and skip record by record, then end. Records last until the end. */
static inline void ring_begin(struct ring *ring)
{
	if (ring->data)
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *ring_join_wrapped(struct ring *ring);

static inline const struct perf_event_header *ring_peek(struct ring *ring)
{
	if (ring->tail == ring->head)
		return NULL;

	size_t offset = ring->tail & (ring->size - 1);
	const struct perf_event_header *record = (const void *)(ring->data + offset);

	return offset + record->size <= ring->size ? record : ring_join_wrapped(ring);
}

static inline void ring_skip(struct ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
}

/* Whether more than half of the ring is in use at this moment. */
static inline bool ring_is_filling(const struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);

	return head - ring->control->data_tail > ring->size / 2;
}

/* Gives the room back. Returns whether the ring was over half full when it last held anything. */
bool ring_end(struct ring *ring);
