/* Ranges, JIT maps and demangling, against slow and obvious answers. */
#include <setjmp.h>

#include "analyze/symbols/demangle.h"
#include "analyze/symbols/jit_names.h"
#include "analyze/symbols/ranges.h"
#include "base/memory.h"

/* Last, since it defines fail() as a macro. */
#include <cmocka.h>

static uint64_t draw(unsigned short seed[3])
{
	uint64_t high = jrand48(seed);

	return high << 32 ^ (uint32_t)jrand48(seed);
}

static void sorting_is_stable_whichever_bits_vary(void **state)
{
	const uint64_t masks[] = { 0, 0xf0, 0xffff00, 0xff000000000000ff, UINT64_MAX };
	unsigned short seed[3] = { 1 };

	(void)state;
	for (size_t m = 0; m < ARRAY_SIZE(masks); m++) {
		SCOPED(vector_release) range_vector ranges = { 0 };
		uint64_t starts[3000];

		for (uint32_t i = 0; i < ARRAY_SIZE(starts); i++) {
			starts[i] = draw(seed) & masks[m];
			vector_add(&ranges, (struct range){ .start = starts[i], .tag = i });
		}
		ranges_sort(&ranges);
		assert_int_equal(ranges.len, ARRAY_SIZE(starts));
		for (size_t i = 1; i < ranges.len; i++) {
			const struct range *a = &ranges.items[i - 1], *b = a + 1;

			assert_int_equal(b->start, starts[b->tag]);
			assert_true(a->start < b->start ||
				    (a->start == b->start && a->tag < b->tag));
		}
	}
}

static void the_innermost_range_is_found_and_gaps_are_not(void **state)
{
	struct range items[] = { { 100, 50, .name = "outer" },
				 { 110, 10, .name = "inner" },
				 { UINT64_MAX - 1, 2, .name = "last" } };
	const range_vector ranges = { items, ARRAY_SIZE(items), 0 };

	(void)state;
	assert_null(ranges_name(&ranges, 99));
	assert_string_equal(ranges_name(&ranges, 100), "outer");
	assert_string_equal(ranges_name(&ranges, 119), "inner");
	assert_string_equal(ranges_name(&ranges, 120), "outer");
	assert_null(ranges_name(&ranges, 150));
	assert_string_equal(ranges_name(&ranges, UINT64_MAX), "last");
}

static void a_jit_address_is_named_if_one_function_claims_it(void **state)
{
	enum { SPACE = 64, CONTESTED = '!' };
	unsigned short seed[3] = { 2 };

	(void)state;
	for (int round = 0; round < 3000; round++) {
		SCOPED(jit_names_release) struct jit_names map = { 0 };
		char owners[2 * SPACE] = { 0 }, line[32];

		for (int lines = 1 + draw(seed) % 8; lines; lines--) {
			unsigned int start = draw(seed) % SPACE, size = draw(seed) % 20;
			char name = 'a' + draw(seed) % 3;

			jit_names_add_map(
				&map, line,
				snprintf(line, sizeof(line), "%x %x %c\n", start, size, name));
			for (char *owner = &owners[start]; owner < &owners[start + size]; owner++)
				*owner = *owner && *owner != name ? CONTESTED : name;
		}
		for (size_t address = 0; address < sizeof(owners); address++) {
			const char *name = jit_names_at(&map, address, 0).name;

			assert_int_equal(name ? name[0] : 0,
					 owners[address] == CONTESTED ? 0 : owners[address]);
		}
	}
}

static void assert_demangled(const char *symbol, const char *expected)
{
	AUTO_FREE char *name = demangle(symbol);

	assert_string_equal(name ?: "(none)", expected);
}

static void names_lose_their_mangling_parameters_and_hashes(void **state)
{
	(void)state;
	assert_demangled("_ZNSt6vectorIiSaIiEE9push_backERKi",
			 "std::vector<int, std::allocator<int> >::push_back");
	assert_demangled("_ZN4shop5totalEi.cold", "shop::total");
	assert_demangled("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
			 "core::ptr::drop_in_place<u8>");
	assert_demangled("_RNvNtCs1234_4shop4cart5total", "shop::cart::total");
	assert_demangled("_Rb_tree_insert", "(none)");
	assert_demangled("_ZN4shop", "(none)");
	assert_demangled("main", "(none)");
}

static void a_name_that_doubles_with_every_few_bytes_stays_mangled(void **state)
{
	char symbol[512] = "_Z1fI1pIiiE";

	(void)state;
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++) {
		size_t len = strlen(symbol);

		snprintf(symbol + len, sizeof(symbol) - len, "S0_IS%c_S%c_E", *last, *last);
	}
	assert_demangled("_Z1fI1pIiiES0_IS1_S1_EEvv",
			 "f<p<int, int>, p<p<int, int>, p<int, int> > >");

	AUTO_FREE char *whole = xasprintf("%sEvv", symbol);

	assert_demangled(whole, "(none)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_is_stable_whichever_bits_vary),
		cmocka_unit_test(the_innermost_range_is_found_and_gaps_are_not),
		cmocka_unit_test(a_jit_address_is_named_if_one_function_claims_it),
		cmocka_unit_test(names_lose_their_mangling_parameters_and_hashes),
		cmocka_unit_test(a_name_that_doubles_with_every_few_bytes_stays_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
