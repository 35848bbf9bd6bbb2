/*
 * Events on processors that no test machine has. Their PMUs are made-up sysfs trees, and a stand-in
 * for perf_event_open() refuses what their drivers in the kernel refuse.
 */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include "record/events/open.h"
#include "record/events/parse.h"

/* Last, since its fail() macro hides our function. */
#include <cmocka.h>

#define HYBRID "testdata/sysfs/hybrid"
#define PLAIN "testdata/sysfs/plain"

enum { NR_CPUS = 4, FIRST_ATOM = 2, CORE_TYPE = 4, ATOM_TYPE = 10, L1D_MISSES = 0x10000 };

static int (*driver)(const struct perf_event_attr *attr, int cpu); /* returns an errno */
static struct perf_event_attr accepted[NR_CPUS];
static char notices[1024];

long syscall(long sysno, ...)
{
	va_list arguments;

	va_start(arguments, sysno);

	const struct perf_event_attr *attr = va_arg(arguments, struct perf_event_attr *);

	va_arg(arguments, int);

	int cpu = va_arg(arguments, int);

	va_end(arguments);
	errno = attr->type == PERF_TYPE_SOFTWARE ? 0 : driver(attr, cpu);
	if (errno)
		return -1;
	if (cpu >= 0)
		accepted[cpu] = *attr;
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int hybrid_intel(const struct perf_event_attr *attr, int cpu)
{
	bool is_atom = cpu >= FIRST_ATOM;

	if (attr->type == (is_atom ? CORE_TYPE : ATOM_TYPE))
		return ENOENT;
	if (is_atom && attr->type == PERF_TYPE_HW_CACHE)
		return attr->config == L1D_MISSES ? ENOENT : EINVAL;
	if (!is_atom && attr->type == PERF_TYPE_HARDWARE &&
	    attr->config == PERF_COUNT_HW_BUS_CYCLES)
		return ENOENT;
	return is_atom && attr->precise_ip > 2 ? EOPNOTSUPP : 0;
}

static int amd(const struct perf_event_attr *attr, int cpu)
{
	(void)cpu;
	if (attr->precise_ip > 2 || (attr->precise_ip && attr->config != PERF_COUNT_HW_CPU_CYCLES))
		return EOPNOTSUPP;
	return attr->precise_ip && attr->exclude_guest ? EINVAL : 0;
}

static int apple(const struct perf_event_attr *attr, int cpu)
{
	(void)cpu;
	return attr->exclude_guest ? 0 : EOPNOTSUPP;
}

/* Opens the last event of the text for sampling, with all before it, and keeps the notices. */
static struct event *open_last(event_list *events, const char *pmus, const char *text)
{
	int numbers[NR_CPUS] = { 0, 1, 2, 3 }, result = 0;
	AUTO_CLOSE int terminal = dup(STDERR_FILENO);
	AUTO_CLOSE int capture = memfd_create("notices", 0);
	struct error err;

	events_release(events);
	assert_int_equal(events_parse_for(events, pmus, text, &err), 0);
	dup2(capture, STDERR_FILENO);
	vector_for_each(event, events) {
		(*event)->attr.sample_period = 1000;
		result |=
			event_open(*event, WHOLE_SYSTEM, &(cpu_list){ numbers, NR_CPUS, 0 }, &err);
	}
	dup2(terminal, STDERR_FILENO);
	memset(notices, 0, sizeof(notices));
	assert_true(pread(capture, notices, sizeof(notices) - 1, 0) >= 0);
	return result ? NULL : events->items[events->len - 1];
}

static void assert_cpus(const struct event *event, const char *opened, const char *lacking)
{
	SCOPED(vector_release) cpu_list cpus = { 0 };

	assert_non_null(event);
	vector_for_each(fd, &event->fds)
		cpus_add(&cpus, fd->cpu);

	AUTO_FREE char *opened_text = cpus_text(&cpus);
	AUTO_FREE char *lacking_text = cpus_text(&event->lacking_cpus);

	assert_string_equal(opened_text, opened);
	assert_string_equal(lacking_text, lacking);
}

static void an_event_is_opened_on_the_cores_that_have_it(void **state)
{
	static const char *const cases[][3] = {
		{ "cycles", "0-3", "" },
		{ "L1-dcache-load-misses", "0-1", "2-3" },
		{ "LLC-prefetches", "0-1", "2-3" },
		{ "bus-cycles", "2-3", "0-1" },
		{ "r1a8", "0-1", "2-3" },
		{ "slots", "0-1", "2-3" },
		{ "cycles:ppp", "0-1", "2-3" },
		{ "cpu_core/cycles/", "0-1", "" },
		{ "cpu_atom/cycles,period=7/u", "2-3", "" },
		{ "cpu_atom/r1a8/", "2-3", "" },
		{ "cpu/cycles/", "0-3", "" },
		{ "{mem-loads,instructions}", "0-3", "" },
		{ "{cycles,L1-dcache-load-misses}", "0-1", "2-3" },
	};
	SCOPED(events_release) event_list events = { 0 };

	(void)state;
	driver = hybrid_intel;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_cpus(open_last(&events, HYBRID, cases[i][0]), cases[i][1], cases[i][2]);
	assert_null(open_last(&events, HYBRID, "cpu_atom/L1-dcache-load-misses/"));
}

static void a_core_pmu_takes_generic_names(void **state)
{
	SCOPED(events_release) event_list events = { 0 };
	struct error err;

	(void)state;
	driver = amd;
	assert_cpus(open_last(&events, PLAIN, "cpu/branch-misses/"), "0-3", "");
	assert_int_equal(accepted[3].type, PERF_TYPE_HARDWARE);
	assert_int_equal(accepted[3].config, PERF_COUNT_HW_BRANCH_MISSES);
	assert_int_equal(events_parse_for(&events, PLAIN, "cpu/page-faults/", &err), -1);
	assert_int_equal(events_parse_for(&events, PLAIN, "uncore_imc_0/cycles/", &err), -1);
}

static void an_alias_is_measured_on_every_pmu_that_has_it(void **state)
{
	SCOPED(events_release) event_list events = { 0 };

	(void)state;
	driver = hybrid_intel;
	assert_cpus(open_last(&events, HYBRID, "mem-loads:u"), "0-3", "");
	assert_int_equal(events.len, 1);
	assert_true(accepted[0].type == CORE_TYPE && accepted[0].config == 0x1cd);
	assert_true(accepted[2].type == ATOM_TYPE && accepted[2].config == 0x5d0);
	assert_true(accepted[0].exclude_kernel && accepted[2].exclude_kernel);

	assert_cpus(open_last(&events, PLAIN, "cas_count_read"), "0", "");
	assert_int_equal(events.len, 2);
	assert_string_equal(events.items[0]->name, "uncore_imc_0/cas_count_read/");
	assert_string_equal(events.items[1]->name, "uncore_imc_1/cas_count_read/");
	assert_int_equal(events.items[1]->attr.type, 21);
}

static void precision_and_guests_follow_the_driver(void **state)
{
	static const struct {
		__typeof__(driver) driver;
		const char *text;
		int precision;
		bool exclude_guest, notice;
	} cases[] = {
		{ amd, "cycles:p", 1, false, false },
		{ amd, "cycles:pp", 2, false, false },
		{ amd, "cycles:P", 2, false, false },
		{ amd, "instructions:P", 0, true, true },
		{ apple, "cycles", 0, true, false },
		{ apple, "instructions:u", 0, true, false },
		{ hybrid_intel, "cycles:P", 2, true, false },
	};
	SCOPED(events_release) event_list events = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		driver = cases[i].driver;
		assert_cpus(open_last(&events, PLAIN, cases[i].text), "0-3", "");
		assert_int_equal(accepted[0].type, PERF_TYPE_HARDWARE);
		assert_int_equal(accepted[0].precise_ip, cases[i].precision);
		assert_int_equal(accepted[0].exclude_guest, cases[i].exclude_guest);
		assert_int_equal(strstr(notices, "no precise sampling") != NULL, cases[i].notice);
	}
}

static void what_the_user_said_about_guests_stands(void **state)
{
	SCOPED(events_release) event_list events = { 0 };

	(void)state;
	driver = amd;
	assert_null(open_last(&events, PLAIN, "cycles:pH"));
	driver = apple;
	assert_null(open_last(&events, PLAIN, "instructions:G"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_is_opened_on_the_cores_that_have_it),
		cmocka_unit_test(a_core_pmu_takes_generic_names),
		cmocka_unit_test(an_alias_is_measured_on_every_pmu_that_has_it),
		cmocka_unit_test(precision_and_guests_follow_the_driver),
		cmocka_unit_test(what_the_user_said_about_guests_stands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
