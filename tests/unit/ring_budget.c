#include "record/loop/budget.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { KIB = 1024, MIB = 1024 * KIB };

static struct ring_demand at_rate(uint64_t hertz)
{
	return (struct ring_demand){ 256 * hertz, hertz, 0 };
}

static uint64_t locked_by(struct ring_plan plan)
{
	return plan.sample_size + plan.sideband_size + 2 * getpagesize();
}

static void the_budget_leaves_copies_to_256_cpus(void **state)
{
	struct ring_plan plan = ring_plan(at_rate(999), RING_BUDGET / 256);

	(void)state;
	assert_int_equal(plan.copy_size, 32 * KIB);
	assert_int_equal(plan.sample_size, 2 * MIB);
	assert_int_equal(plan.sideband_size, 512 * KIB);
}

static void the_usual_lock_limit_serves_any_number_of_cpus(void **state)
{
	(void)state;
	for (uint64_t cpus = 1; cpus <= 1024; cpus++) {
		uint64_t share = 516 * KIB + 8 * MIB / cpus;
		struct ring_plan plan = ring_plan(at_rate(999), share);

		assert_true(locked_by(plan) <= share);
		assert_true(plan.sample_size >= 256 * KIB && plan.sideband_size >= 64 * KIB);
	}
}

static void a_ring_with_copies_holds_more_than_a_round(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int i = 0; i < 10000; i++) {
		uint64_t hertz = 1 + rand_r(&seed) % (1 << rand_r(&seed) % 17);
		uint64_t share = 64 * getpagesize() + rand_r(&seed) % (1 << rand_r(&seed) % 27);
		struct ring_plan plan = ring_plan(at_rate(hertz), share);

		assert_true(locked_by(plan) <= share);
		assert_true(plan.copy_size * hertz * 50 / 1000 < plan.sample_size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_leaves_copies_to_256_cpus),
		cmocka_unit_test(the_usual_lock_limit_serves_any_number_of_cpus),
		cmocka_unit_test(a_ring_with_copies_holds_more_than_a_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
