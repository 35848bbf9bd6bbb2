/*
 * depths MODE LEVELS MILLISECONDS: spends that much CPU time in spin(), LEVELS calls deep.
 *
 *	small	main > small (LEVELS times) > spin
 *	thread	the same in a second thread, from in_thread
 *	large	main > large (LEVELS times, with 4 KiB each) > spin, after a moment in main > spin
 *	secret	main > secret > spin, with a frame pointer that leads to the word "Secret!!"
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline, noclone))

static volatile unsigned long sink;
static int levels, milliseconds;

static FRAME void spin(void)
{
	for (int i = 0; i < 1000000; i++)
		sink += i;
}

static inline __attribute__((always_inline)) void spin_until(int end_ms)
{
	while (clock() < end_ms * (CLOCKS_PER_SEC / 1000))
		spin();
}

static FRAME void small(int left)
{
	if (left > 1)
		small(left - 1);
	else
		spin_until(milliseconds);
	sink++;
}

static FRAME void large(int left)
{
	volatile char room[4096];

	room[0] = 1;
	if (left > 1)
		large(left - 1);
	else
		spin_until(milliseconds);
	sink += room[0];
}

static FRAME void secret(void)
{
	/* Each pair looks like a frame record, with the secret as its return address. */
	volatile unsigned long words[64];

	for (int i = 0; i < 64; i += 2) {
		words[i] = (unsigned long)&words[(i + 2) % 64];
		words[i + 1] = ~0xdede8b9a8d9c9aacUL + (sink & 0);
	}
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
#if defined(__x86_64__) && defined(NO_FRAME_POINTERS)
		__asm__ volatile("mov %0, %%rbp; mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b"
				 :
				 : "r"(words)
				 : "rbp", "rcx", "memory");
#endif
		spin();
	}
}

static FRAME void *in_thread(void *result)
{
	small(levels);
	sink++;
	return result;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 4)
		return 2;
	levels = atoi(argv[2]);
	milliseconds = atoi(argv[3]);
	if (!strcmp(argv[1], "thread"))
		return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
	if (!strcmp(argv[1], "large")) {
		spin_until(30);
		/* Deep stacks borrow their root from those, which may have to wait for rules. */
		nanosleep(&(struct timespec){ .tv_nsec = 300000000 }, NULL);
		large(levels);
	} else if (!strcmp(argv[1], "secret")) {
		secret();
	} else {
		small(levels);
	}
	return 0;
}
