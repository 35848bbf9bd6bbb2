/*
 * Plays a service on a JIT runtime, so that the names of its functions travel inside a recording.
 * usage: service STEP...      takes the steps in turn until it is killed
 *   OUTER;...;INNER=N     computes in INNER for N thousand turns of a loop
 *   OUTER;...;INNER=Nms   sleeps there
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOT_SIZE = 512, MAX_CALLS = 256 };

struct call {
	void (*code)(const struct call *);
	const struct call *callee;
	int depth;
	long turns, sleep_us;
	int (*sleep)(useconds_t);
};

extern const char __start_template[], __stop_template[];

/* Each function is a copy of this one, which therefore refers to nothing by address. */
static __attribute__((section("template"), used, no_stack_protector)) void
function(const struct call *call)
{
	void *volatile *link = __builtin_frame_address(0), *caller = *link;

	/* Stacks end at the outermost copy: a reader of the recording cannot name main(). */
	if (call->depth == 1)
		*link = NULL;
	if (call->callee)
		call->callee->code(call->callee);
	for (volatile long i = 0; i < call->turns; i++)
		continue;
	if (call->sleep_us)
		call->sleep(call->sleep_us);
	*link = caller;
}

static struct call *compile(const char *name, int depth, FILE *map)
{
	static struct call calls[MAX_CALLS];
	static char *slots;
	static int count;

	if (!slots)
		slots = mmap(NULL, MAX_CALLS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (slots == MAP_FAILED || count == MAX_CALLS)
		errx(1, "no room for %s", name);

	char *slot = slots + count * SLOT_SIZE;

	memcpy(slot, __start_template, (size_t)__stop_template - (size_t)__start_template);
	__builtin___clear_cache(slot, slot + SLOT_SIZE);
	fprintf(map, "%lx %x %s\n", (unsigned long)slot, SLOT_SIZE, name);
	calls[count] = (struct call){ .code = (void *)slot, .depth = depth, .sleep = usleep };
	return &calls[count++];
}

static const struct call *compile_step(char *step, FILE *map)
{
	char *names = strsep(&step, "="), *unit;
	struct call *outermost = compile(strsep(&names, ";"), 0, map), *call = outermost;
	long amount = strtol(step ?: "", &unit, 10);

	while (names) {
		struct call *callee = compile(strsep(&names, ";"), call->depth + 1, map);

		call->callee = callee;
		call = callee;
	}
	*(*unit ? &call->sleep_us : &call->turns) = amount * 1000;
	return outermost;
}

int main(int argc, char **argv)
{
	const struct call *steps[MAX_CALLS];
	char path[64];

	if (argc < 2)
		errx(2, "usage: service STEP...");
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map)
		err(1, "%s", path);
	for (int i = 1; i < argc; i++)
		steps[i - 1] = compile_step(argv[i], map);
	fclose(map);
	for (int i = 0;; i = (i + 1) % (argc - 1))
		steps[i]->code(steps[i]);
}
