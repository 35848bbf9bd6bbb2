#include "base/numbering.h"

#include <setjmp.h>

#include <cmocka.h>

enum { MANY = 50000 };

static void a_map_keeps_values_in_place_and_in_order(void **state)
{
	SCOPED(map_clear) struct map map = MAP_OF(uint64_t);
	uint64_t *first = map_get_u64(&map, 0, NULL), expected = 0;
	bool added;

	(void)state;
	for (uint64_t i = 1; i < MANY; i++) {
		*(uint64_t *)map_get_u64(&map, i << 32, &added) = i;
		assert_true(added);
	}
	assert_ptr_equal(map_get_u64(&map, 0, &added), first);
	assert_false(added);
	assert_null(map_find_u64(&map, 1));
	map_for_each(uint64_t, value, &map) {
		assert_int_equal(*(const uint64_t *)map_key(&map, value), expected << 32);
		assert_int_equal(*value, expected++);
	}
	assert_int_equal(expected, MANY);
}

static void a_key_may_be_empty_or_larger_than_a_block(void **state)
{
	SCOPED(map_clear) struct map texts = MAP_OF(char);
	AUTO_FREE char *large = xasprintf("%*s", 3 << 20, "end");
	const char *kept = map_intern(&texts, large);

	(void)state;
	assert_string_equal(map_intern(&texts, ""), "");
	assert_string_equal(map_intern(&texts, "after"), "after");
	assert_string_equal(kept, large);
	assert_ptr_equal(map_intern(&texts, large), kept);
	assert_int_equal(texts.len, 3);
}

static void numbers_last_through_growth(void **state)
{
	SCOPED(numbering_release) struct numbering numbering = { 0 };
	bool added;

	(void)state;
	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < MANY; i++) {
			assert_int_equal(numbering_get(&numbering, digest_of_u64(i), &added), i);
			assert_int_equal(added, pass == 0);
		}
	}
}

static void digests_that_share_a_slot_stay_apart(void **state)
{
	SCOPED(numbering_release) struct numbering numbering = { 0 };
	bool added;

	(void)state;
	for (uint32_t i = 0; i < 100; i++)
		assert_int_equal(numbering_get(&numbering, (struct digest){ -1, i }, &added), i);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_keeps_values_in_place_and_in_order),
		cmocka_unit_test(a_key_may_be_empty_or_larger_than_a_block),
		cmocka_unit_test(numbers_last_through_growth),
		cmocka_unit_test(digests_that_share_a_slot_stay_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
