/* A service whose two workers wait for a mutex that an auditor holds, beside a large idle pool.
 * usage: ledger MS
 * At the end it prints the sum of its threads' lifetimes, in nanoseconds. */
#include <pthread.h>
#include <stdlib.h>

#include "steps.h"

enum { WORKERS = 2, POOL = 64, THREADS = WORKERS + 1 + POOL };

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static uint64_t end_ns;

static __attribute__((noinline)) void post_entry(void)
{
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
	usleep(2000);
}

static __attribute__((noinline)) void audit_ledger(void)
{
	pthread_mutex_lock(&ledger);
	usleep(50000);
	pthread_mutex_unlock(&ledger);
	usleep(1000);
}

static __attribute__((noinline)) void await_work(void)
{
	pthread_mutex_lock(&queue);
	if (now_ns() < end_ns)
		pthread_cond_wait(&work_arrived, &queue);
	pthread_mutex_unlock(&queue);
}

static void *repeat(void *step)
{
	while (now_ns() < end_ns)
		((void (*)(void))step)();
	return (void *)now_ns(); /* NOLINT(performance-no-int-to-ptr): a thread's result */
}

int main(int argc, char **argv)
{
	uint64_t start_ns = now_ns(), lived_ns = 0;
	pthread_t threads[THREADS];

	if (argc != 2)
		errx(2, "usage: ledger MS");
	end_ns = start_ns + atol(argv[1]) * 1000000;
	for (int i = 0; i < THREADS; i++) {
		void *step = i < WORKERS ? post_entry : i == WORKERS ? audit_ledger : await_work;

		if (pthread_create(&threads[i], NULL, repeat, step))
			errx(1, "cannot start a thread");
		lived_ns -= now_ns();
	}
	for (int i = 0; i < THREADS; i++) {
		void *ended_ns;

		pthread_join(threads[i], &ended_ns);
		lived_ns += (uint64_t)ended_ns;
		pthread_mutex_lock(&queue);
		pthread_cond_broadcast(&work_arrived);
		pthread_mutex_unlock(&queue);
	}
	printf("%llu\n", (unsigned long long)(lived_ns + now_ns() - start_ns));
	return 0;
}
