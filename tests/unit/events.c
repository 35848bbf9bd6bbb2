/* The event parser. Expected numbers are those of <linux/perf_event.h>. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "record/events/parse.h"
#include "record/events/pmu.h"

/* Last, since its fail() macro hides our function. */
#include <cmocka.h>

static void names_select_type_and_config(void **state)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "cycles", 0, 0 },
		{ " CPU-Cycles\r\n", 0, 0 },
		{ "ref-cycles", 0, 9 },
		{ "branch-misses", 0, 5 },
		{ "cs", 1, 3 },
		{ "cgroup-switches", 1, 11 },
		{ "L1-dcache-load-misses", 3, 0x10000 },
		{ "LLC-stores", 3, 0x102 },
		{ "dTLB-prefetch-misses", 3, 0x10203 },
		{ "branch-loads", 3, 5 },
		{ "iTLB-misses", 3, 0x10004 },
		{ "r1a8", 4, 0x1a8 },
		{ "r0xffffffffffffffff", 4, UINT64_MAX },
		{ "software/config=2/u", 1, 2 },
	};
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(event_free) struct event *event = event_parse(cases[i].text, &err);

		assert_non_null(event);
		assert_int_equal(event->attr.type, cases[i].type);
		assert_int_equal(event->attr.config, cases[i].config);
	}
}

static void nonsense_is_wrong_usage(void **state)
{
	static const char *const cases[] = {
		"cycles-",
		"cycle",
		"r",
		"rxyz",
		"r10000000000000000",
		"LLC-misses-x",
		"cycles:pppp",
		"cycles:q",
		"cs/period=x/",
		"cs/umask=1/",
		"cs/period=1",
		"cs:u/freq=1/",
		"cs/=/",
		"{}",
		"{cs",
		"cs}",
		"{cs,{cs}}",
		"{cs}:q",
		"cs{cs}",
		"nopmu/event=1/",
		"/",
		":",
		"*",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(events_release) event_list events = { 0 };
		struct error err = { 0 };

		if (events_parse(&events, cases[i], &err) == 0 || !err.usage)
			print_error("'%s': %s\n", cases[i], err.message);
		assert_true(err.usage);
	}
}

static void groups_share_modifiers(void **state)
{
	SCOPED(events_release) event_list list = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(events_parse(&list,
				      "cycles:kpp, { cs/period=3,name=x/, faults:k }:uDS,,"
				      "bpf-output/no-inherit,name=offcpu-time/",
				      &err),
			 0);
	assert_int_equal(list.len, 4);

	struct event **events = list.items;

	assert_string_equal(events[0]->name, "cycles:kpp");
	assert_true(events[0]->attr.exclude_user && !events[0]->attr.exclude_kernel);
	assert_int_equal(events[0]->attr.precise_ip, 2);
	assert_string_equal(events[1]->name, "x");
	assert_int_equal(events[1]->attr.sample_period, 3);
	assert_true(events[1]->attr.exclude_kernel && events[1]->attr.pinned);
	assert_true(events[1]->reads_group && !events[1]->leader);
	assert_ptr_equal(events[2]->leader, events[1]);
	assert_false(events[2]->attr.exclude_kernel || events[2]->attr.exclude_user ||
		     events[2]->attr.pinned);
	assert_true(events[3]->no_inherit && !events[3]->leader);
}

static void a_pmus_terms_follow_its_formats(void **state)
{
	static const char pmus[] = "testdata/pmus";
	AUTO(event_free) struct event *event = event_new("test");
	struct error err;

	(void)state;
	assert_true(pmu_select(event, pmus, "core"));
	assert_int_equal(event->attr.type, 8);
	assert_true(event->pmu_cpus.len == 3 && cpus_contain(&event->pmu_cpus, 4));

	assert_int_equal(pmu_apply_terms(event, pmus, "core", "mem-loads, ldlat=30,edge", &err), 0);
	assert_int_equal(event->attr.config, 0x401cd);
	assert_int_equal(event->attr.config1, 30);
	assert_int_equal(pmu_apply_terms(event, pmus, "core", "event=0xa3c", &err), 0);
	assert_int_equal(event->attr.config, 0xa0004013c);

	assert_int_equal(pmu_apply_terms(event, pmus, "core", "umask=0x100", &err), -1);
	assert_non_null(strstr(err.message, "must fit in 8 bits"));
	assert_int_equal(pmu_apply_terms(event, pmus, "core", "nosuch", &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_select_type_and_config),
		cmocka_unit_test(nonsense_is_wrong_usage),
		cmocka_unit_test(groups_share_modifiers),
		cmocka_unit_test(a_pmus_terms_follow_its_formats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
