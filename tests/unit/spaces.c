#include "analyze/ingest/space.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ADDRESSES = 200, PROCESSES = 8, STEPS = 3000 };

/* Beside each space, the base that each address should have; 0 where nothing is mapped. */
struct process {
	struct space *space;
	uint64_t bases[ADDRESSES];
};

static void check(const struct process *process)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *mapping = space_find(process->space, address);

		assert_int_equal(mapping ? mapping->base : 0, process->bases[address]);
	}
}

static void map_at_random(struct process *process, uint64_t serial, unsigned int *seed)
{
	static char code;
	struct mapping mapping = { .start = rand_r(seed) % ADDRESSES, .base = serial };

	mapping.last = mapping.start + rand_r(seed) % 20;
	mapping.code = rand_r(seed) % 4 ? (void *)&code : NULL;
	process->space = space_map(process->space, mapping, serial);
	for (uint64_t at = mapping.start; at <= mapping.last && at < ADDRESSES; at++)
		process->bases[at] = mapping.code ? serial : 0;
}

static void forks_and_mappings_match_a_plain_array(void **state)
{
	struct process processes[PROCESSES] = { 0 };
	unsigned int seed = 1;

	(void)state;
	for (uint64_t step = 1; step <= STEPS; step++) {
		struct process *process = &processes[rand_r(&seed) % PROCESSES];
		const struct process *other = &processes[rand_r(&seed) % PROCESSES];

		if (rand_r(&seed) % 10) {
			map_at_random(process, step, &seed);
		} else if (process != other) {
			space_put(process->space);
			*process = *other;
			space_share(process->space);
		}
		check(process);
		check(other);
	}
	for (size_t i = 0; i < PROCESSES; i++)
		space_put(processes[i].space);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forks_and_mappings_match_a_plain_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
