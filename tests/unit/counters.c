#include "record/meters/cgroup_counters.h"

#include "record/meters/bpf_choice.h"

#include <setjmp.h>

#include <cmocka.h>

static bool selects(const char *events, const char *name)
{
	return bpf_choice_selects(&(struct bpf_choice){ .events = (char *)events }, name);
}

static void names_match_as_whole_tokens(void **state)
{
	(void)state;
	assert_true(selects(NULL, "cycles"));
	assert_false(selects("", "cycles"));
	assert_false(selects("ref-cycles", "cycles"));
	assert_false(selects("cycles", "ref-cycles"));
	assert_false(selects("cycles", "cycles:u"));
	assert_true(selects("ref-cycles,cycles", "cycles"));
	assert_true(selects("ref-cycles,cycles", "ref-cycles"));
	assert_true(selects(" Cycles , ,instructions,", "cycles"));
	assert_true(selects("{cycles,instructions}", "instructions"));
	assert_true(selects("cs,cpu/event=0x3c,edge/", "cpu/event=0x3c,edge/"));
	assert_false(selects("cpu/event=0x3c,edge,inv/", "edge"));
}

static void assert_reading(struct reading reading, uint64_t value, uint64_t enabled_ns,
			   uint64_t running_ns)
{
	assert_int_equal(reading.value, value);
	assert_int_equal(reading.enabled_ns, enabled_ns);
	assert_int_equal(reading.running_ns, running_ns);
}

static void a_descendant_is_subtracted(void **state)
{
	const uint64_t large = (1ULL << 52) + 1;

	(void)state;
	assert_reading(reading_without((struct reading){ large, large, large },
				       (struct reading){ 30, 400, 400 }),
		       large - 30, large - 400, large - 400);
	/* Read a moment later, the part can exceed the whole. */
	assert_reading(
		reading_without((struct reading){ 30, 400, 400 }, (struct reading){ 31, 401, 401 }),
		0, 0, 0);
}

static void multiplexed_readings_are_subtracted_as_estimates(void **state)
{
	(void)state;
	/* Of an estimated 1000, the part has 400. */
	assert_reading(reading_without((struct reading){ 500, 1000, 500 },
				       (struct reading){ 100, 400, 100 }),
		       300, 600, 300);
	/* What was not counted stays so. */
	assert_reading(
		reading_without((struct reading){ 0, 1000, 0 }, (struct reading){ 100, 400, 400 }),
		0, 600, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_match_as_whole_tokens),
		cmocka_unit_test(a_descendant_is_subtracted),
		cmocka_unit_test(multiplexed_readings_are_subtracted_as_estimates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
