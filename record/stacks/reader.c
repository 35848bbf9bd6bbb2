#include "record/stacks/reader.h"

#include "base/memory.h"
#include "base/thread.h"

enum { STOP_SECONDS = 2 };

static void enqueue(struct errand_queue *queue, struct errand *errand)
{
	errand->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = errand;
	queue->last = errand;
}

static void *work(void *argument)
{
	struct reader *reader = argument;

	pthread_mutex_lock(&reader->lock);
	while (!reader->must_stop) {
		struct errand *errand = reader->waiting.first;

		if (!errand) {
			pthread_cond_wait(&reader->has_work, &reader->lock);
			continue;
		}
		reader->waiting.first = errand->next;
		pthread_mutex_unlock(&reader->lock);
		errand->run(errand);
		pthread_mutex_lock(&reader->lock);
		enqueue(&reader->finished, errand);
	}
	pthread_mutex_unlock(&reader->lock);
	return NULL;
}

void reader_send(struct reader *reader, struct errand *errand)
{
	if (!reader->is_started && !reader->must_stop)
		reader->is_started = thread_start(&reader->thread, "cgrec-read", work, reader);
	pthread_mutex_lock(&reader->lock);
	enqueue(&reader->waiting, errand);
	pthread_mutex_unlock(&reader->lock);
}

static void end_errands(struct reader *reader, struct errand_queue *queue, bool have_run)
{
	pthread_mutex_lock(&reader->lock);

	struct errand *next = TAKE(queue->first);

	pthread_mutex_unlock(&reader->lock);
	while (next) {
		struct errand *errand = EXCHANGE(next, next->next);

		errand->done(errand, have_run);
	}
}

void reader_collect(struct reader *reader)
{
	end_errands(reader, &reader->finished, true);
}

void reader_wake(struct reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	if (reader->waiting.first)
		pthread_cond_signal(&reader->has_work);
	pthread_mutex_unlock(&reader->lock);
}

bool reader_stop(struct reader *reader)
{
	struct timespec deadline;

	pthread_mutex_lock(&reader->lock);
	reader->must_stop = true;
	pthread_cond_signal(&reader->has_work);
	pthread_mutex_unlock(&reader->lock);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += STOP_SECONDS;
	if (reader->is_started && pthread_timedjoin_np(reader->thread, NULL, &deadline) != 0)
		return false;
	end_errands(reader, &reader->finished, true);
	while (reader->waiting.first)
		end_errands(reader, &reader->waiting, false);
	return true;
}
