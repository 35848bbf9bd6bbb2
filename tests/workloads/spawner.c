/*
 * usage: spawner FILE
 * A few hundred idle threads, and one that starts another every millisecond until FILE exists. Then
 * each of them makes PAGES page faults, and the number of threads is printed.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "steps.h"

enum { EARLY = 300, MOST = 3000, PAGES = 5, STACK_SIZE = 256 * 1024 };

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t early_ones_exist;
static pthread_attr_t small;
static pthread_t threads[MOST];
static int nr_threads;

static __attribute__((noinline)) void touch_pages(volatile char *memory, size_t page_size)
{
	for (size_t page = 0; page < PAGES; page++)
		memory[page * page_size] = 1;
}

static void *work(void *unused)
{
	size_t page_size = getpagesize();
	char *memory =
		mmap(NULL, PAGES * page_size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);
	pthread_rwlock_rdlock(&gate);
	touch_pages(memory, page_size);
	return unused;
}

static void start_thread(void)
{
	if (nr_threads < MOST && pthread_create(&threads[nr_threads++], &small, work, NULL))
		errx(1, "cannot start a thread");
}

/* A recorder comes to it halfway: some of its threads inherit no events, and some do. */
static void *spawn(void *file)
{
	pthread_barrier_wait(&early_ones_exist);
	puts("ready");
	fflush(stdout);
	for (; access(file, F_OK) < 0; usleep(1000))
		start_thread();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t spawner;

	if (argc != 2)
		errx(2, "usage: spawner FILE");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	pthread_rwlock_wrlock(&gate);
	pthread_barrier_init(&early_ones_exist, NULL, 2);
	while (nr_threads < EARLY / 2)
		start_thread();
	if (pthread_create(&spawner, NULL, spawn, argv[1]))
		errx(1, "cannot start a thread");
	while (nr_threads < EARLY)
		start_thread();
	pthread_barrier_wait(&early_ones_exist);
	pthread_join(spawner, NULL);
	pthread_rwlock_unlock(&gate);
	for (int i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	printf("%d\n", nr_threads);
	return 0;
}
