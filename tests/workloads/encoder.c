/*
 * Spends MILLISECONDS of CPU time in json_encode(), below handle_request().
 * usage: encoder MILLISECONDS [fork]      with "fork", in a child that outlives its parent
 *
 * Tests also build it with -Djson_encode=OTHER.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

static __attribute__((noinline)) void json_encode(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		sink += i;
}

static __attribute__((noinline)) void handle_request(long milliseconds)
{
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		json_encode();
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (argc > 2 && fork() > 0)
		return 0;
	handle_request(strtol(argv[1], NULL, 10));
	return 0;
}
