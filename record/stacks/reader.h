/* The reader thread: it runs errands one at a time, and is the only one that may wait. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Embed it. */
struct errand {
	void (*run)(struct errand *errand); /* on the reader thread */
	/* On the loop's thread, at the end of a later round. Without a run if the recording ends.
	 */
	void (*done)(struct errand *errand, bool has_run);
	struct errand *next; /* private */
};

struct errand_queue {
	struct errand *first, *last;
};

struct reader {
	pthread_t thread;
	bool is_started, must_stop;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct errand_queue waiting, finished;
};

#define NO_READER \
	((struct reader){ .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER })

/* The first errand starts the thread. One wake-up can serve many. */
void reader_send(struct reader *reader, struct errand *errand);
void reader_wake(struct reader *reader);
/* Calls `done` for the errands that have run. */
void reader_collect(struct reader *reader);
/* Ends all errands. False if the thread hangs: nothing that it may use can be freed then. */
bool reader_stop(struct reader *reader);
