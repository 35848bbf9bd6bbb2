/* Reads the clock in a loop, and prints the share of the time that was taken from it: by
 * interrupts or by other threads. That shows a slowdown far below the noise of timing fixed work.
 * usage: gaps MS [LEVELS]      each level adds a frame of 256 bytes to the stack */
#include <stdlib.h>

#include "steps.h"

/* A reading takes a tenth of this, the shortest interrupt several times as long. */
enum { GAP_NS = 400 };

static double share_taken(long milliseconds)
{
	uint64_t start_ns = now_ns(), end_ns = start_ns + milliseconds * 1000000;
	uint64_t last_ns = start_ns, taken_ns = 0;

	while (last_ns < end_ns) {
		uint64_t step_ns = now_ns() - last_ns;

		taken_ns += step_ns > GAP_NS ? step_ns : 0;
		last_ns += step_ns;
	}
	return (double)taken_ns / (double)(last_ns - start_ns);
}

static __attribute__((noinline)) double descend(long milliseconds, int levels)
{
	volatile double room[30] = { 0 };

	return (levels ? descend(milliseconds, levels - 1) : share_taken(milliseconds)) + room[0];
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3)
		errx(2, "usage: gaps MS [LEVELS]");
	printf("%f\n", descend(atol(argv[1]), argc == 3 ? atoi(argv[2]) : 0));
	return 0;
}
