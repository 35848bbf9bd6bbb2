/* Takes the steps on its command line, one after the other.
 * usage: act [enter CGROUP_DIR | pin CPU | spin MS | idle MS | nap MS | deep-nap MS | fault PAGES |
 *             hold PAGES | count MILLIONS | ready FILE | repeat COUNT]...
 * `repeat` applies to the next step. At the end it prints the nanoseconds that its naps took. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "steps.h"

enum { DEEP = 200 };

static uint64_t napped_ns;

/* libc keeps no frame pointers, so stacks lack the function that calls into it: this one. */
static __attribute__((noinline)) void sleep_ms(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}

static __attribute__((noinline)) void nap(long ms)
{
	uint64_t start_ns = now_ns();

	sleep_ms(ms);
	napped_ns += now_ns() - start_ns;
}

static __attribute__((noinline)) void descend(int levels, long ms)
{
	if (levels)
		descend(levels - 1, ms);
	else
		sleep_ms(ms);
}

/* Unlike spin(), it never reads the clock: some of the vdso's code has no name. */
static __attribute__((noinline)) void count(long millions)
{
	for (volatile long i = 0; i < millions * 1000000; i++)
		;
}

static void pin(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one) < 0)
		err(1, "CPU %d", cpu);
}

static __attribute__((noinline)) char *fault(long pages)
{
	size_t page_size = getpagesize(), size = pages * page_size;
	char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page_size)
		memory[offset] = 1;
	return memory;
}

static void take_step(const char *step, const char *argument)
{
	long number = atol(argument);

	if (!strcmp(step, "enter"))
		enter_cgroup(argument);
	else if (!strcmp(step, "pin"))
		pin(number);
	else if (!strcmp(step, "spin"))
		spin(number);
	else if (!strcmp(step, "count"))
		count(number);
	else if (!strcmp(step, "idle"))
		sleep_ms(number);
	else if (!strcmp(step, "nap"))
		nap(number);
	else if (!strcmp(step, "deep-nap"))
		descend(DEEP, number);
	else if (!strcmp(step, "fault"))
		munmap(fault(number), number * getpagesize());
	else if (!strcmp(step, "hold"))
		fault(number);
	else if (!strcmp(step, "ready"))
		close(creat(argument, 0644));
	else
		errx(2, "unknown step %s", step);
}

int main(int argc, char **argv)
{
	long times = 1;

	for (int i = 1; i + 1 < argc; i += 2) {
		if (!strcmp(argv[i], "repeat")) {
			times = atol(argv[i + 1]);
			continue;
		}
		for (; times > 0; times--)
			take_step(argv[i], argv[i + 1]);
		times = 1;
	}
	if (napped_ns)
		printf("%llu\n", (unsigned long long)napped_ns);
	return 0;
}
