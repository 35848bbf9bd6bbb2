/*
 * A ring with copies of stacks fills within a fraction of a second, and a write, a rotation or a
 * burst of work can hold up the loop for longer. So the records of a ring that is half full move to
 * the heap: with the part of each copy that is in use while memory and time allow, else without.
 * The loop does that while it reads the rings, and a thread at all other times.
 */
#pragma once

#include <pthread.h>

#include "record/loop/sampler.h"

struct spilled {
	uint64_t is_bare; /* it has lost its copy */
	struct perf_event_header record;
};

/* The older records of one CPU. Its ring has the rest. */
struct spill {
	VECTOR(struct spilled *) records; /* each allocated alone, so growing copies no stack */
	size_t next; /* the first unread one */
	size_t nr_due; /* the loop's: how many of the CPU's records belong to this round */
};

struct spills {
	struct sampler *sampler;
	VECTOR(struct spill) by_cpu;
	size_t size; /* of all records */

	pthread_mutex_t lock; /* whoever reads or changes the sampler's rings holds it */
	pthread_cond_t stop;
	pthread_t thread;
	bool is_started, must_stop;
};

void spills_init(struct spills *spills, struct sampler *sampler);
/* Does nothing unless the sampler's rings have copies to be unwound. */
void spills_start(struct spills *spills);
/* Before the sampler is released. */
void spills_release(struct spills *spills);

/*
 * Between these two, the thread leaves the rings and the spills alone, and each ring has a spill.
 * The functions below are for that time.
 */
void spills_pause(struct spills *spills);
void spills_resume(struct spills *spills);

/* Empties the rings that are filling. No record that has been peeked at lasts. */
void spills_relieve(struct spills *spills);
/* The longest pause between two calls of spills_relieve(), and the most that one spends copying. */
uint64_t spills_patience_ns(const struct spills *spills);

static inline const struct spilled *spill_peek(const struct spill *spill)
{
	return spill->next < spill->records.len ? spill->records.items[spill->next] : NULL;
}

static inline void spill_skip(struct spill *spill)
{
	spill->next++;
}
