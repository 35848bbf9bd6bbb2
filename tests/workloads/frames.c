/*
 * frames SECONDS: spends that much CPU time in frames that are hard to step out of.
 *
 *	main > sorting > qsort > compare	a call back from a library
 *	main > recursing (6 deep) > spin	with mix() and stir() inlined into spin()
 *	main > realigned > spin			whose stack pointer only a DWARF expression finds
 *	main > raising > ... > handler > spin	across a signal frame
 *	main > asking_time > clock_gettime	into the vdso
 */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline, noclone))
#define INLINE static inline __attribute__((always_inline))

static volatile unsigned long sink;

INLINE void stir(unsigned long value)
{
	sink = sink * 31 + value;
}

INLINE void mix(unsigned long value)
{
	stir(value);
	stir(value >> 3);
}

static FRAME void spin(void)
{
	for (unsigned long i = 0; i < 50000; i++)
		mix(i);
}

static FRAME int compare(const void *a, const void *b)
{
	sink++;
	return *(const int *)a - *(const int *)b;
}

static FRAME void sorting(void)
{
	static int numbers[3000];

	for (int i = 0; i < 3000; i++)
		numbers[i] = i * 7919 % 3001;
	qsort(numbers, 3000, sizeof(int), compare);
	sink++;
}

static FRAME void recursing(int depth)
{
	if (depth > 1)
		recursing(depth - 1);
	else
		spin();
	sink++;
}

static FRAME void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *sized_late = alloca(16 + sink % 64);

	aligned[0] = sized_late[0] = 1;
	spin();
	sink += aligned[0];
}

static FRAME void handler(int number)
{
	spin();
	sink += number;
}

static FRAME void raising(void)
{
	sink += raise(SIGUSR1);
}

static FRAME void asking_time(void)
{
	struct timespec now;

	for (int i = 0; i < 1000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, handler);
	while (argc == 2 && (double)clock() < atof(argv[1]) * CLOCKS_PER_SEC) {
		sorting();
		recursing(6);
		realigned();
		raising();
		asking_time();
	}
	return argc != 2;
}
