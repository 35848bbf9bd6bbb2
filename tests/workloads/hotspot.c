/*
 * A JIT compiler in miniature: runs a copy of a loop in anonymous memory for MILLISECONDS of CPU
 * time under each NAME in turn.
 * usage: hotspot MODE MILLISECONDS NAME...
 *   append   adds each name to /tmp/perf-PID.map before its code runs
 *   rewrite  writes the whole map anew after each has run, as the JVM does on request
 *   silent   leaves the map alone
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SLOT_SIZE = 4096 };

extern const char __start_template[], __stop_template[];

static __attribute__((section("template"), used, no_stack_protector)) void loop(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

/* Lists the names from `last` down to `first`, so that a new map is not the old one continued. */
static void write_map(const char *mode, const char *code, char **names, int first, int last)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, mode);

	if (!map)
		exit(1);
	for (int i = last; i >= first; i--)
		fprintf(map, "%lx %x %s\n", (unsigned long)code + i * SLOT_SIZE, SLOT_SIZE,
			names[i]);
	fclose(map);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;

	char **names = argv + 3;
	clock_t turn = strtol(argv[2], NULL, 10) * (CLOCKS_PER_SEC / 1000);
	char *code = mmap(NULL, argc * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	for (int i = 0; names[i]; i++) {
		char *slot = code + i * SLOT_SIZE;

		memcpy(slot, __start_template, (size_t)__stop_template - (size_t)__start_template);
		__builtin___clear_cache(slot, slot + SLOT_SIZE);
		if (strcmp(argv[1], "append") == 0)
			write_map("a", code, names, i, i);
		while (clock() < (i + 1) * turn)
			((void (*)(void))slot)();
		if (strcmp(argv[1], "rewrite") == 0)
			write_map("w", code, names, 0, i);
	}
	return 0;
}
