/* Durations and sizes as users type them. */
#include "base/units.h"

#include "base/clock.h"
#include "base/memory.h"

#include <setjmp.h>

#include <cmocka.h>

struct example {
	const char *text;
	uint64_t amount; /* 0: refused */
};

static void durations(void **state)
{
	static const struct example examples[] = {
		{ "500ms", 500000000 },
		{ "5s", 5000000000 },
		{ " 2 M\r\n", 120000000000 },
		{ "1.5h", 5400000000000 },
		{ "7d", 604800000000000 },
		{ "0.1", 100000 },
		{ "250", 250000000 },
		{ "", 0 },
		{ "s", 0 },
		{ "-1s", 0 },
		{ "nan", 0 },
		{ "inf", 0 },
		{ "5 s s", 0 },
		{ "1h30m", 0 },
		{ "1,5s", 0 },
		{ "4000d", 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		uint64_t ns = 0;

		assert_int_equal(duration_parse(examples[i].text, NSEC_PER_MSEC, &ns),
				 examples[i].amount != 0);
		assert_int_equal(ns, examples[i].amount);
	}
}

static void sizes(void **state)
{
	static const struct example examples[] = {
		{ "512M", 536870912 }, { "10 GiB", 10737418240 },
		{ "1.5kb", 1536 },     { "7B", 7 },
		{ "3", 12288 },	       { "5s", 0 },
		{ "1e30", 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		uint64_t bytes = 0;

		assert_int_equal(size_parse(examples[i].text, 4096, &bytes),
				 examples[i].amount != 0);
		assert_int_equal(bytes, examples[i].amount);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(durations), cmocka_unit_test(sizes) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
