/* Opening events on kernels that lack attr bits, played by a stand-in for the system call. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "record/events/open.h"
#include "record/events/parse.h"

/* Last, since its fail() macro hides our function. */
#include <cmocka.h>

enum { UNKNOWN_CONFIG = 99 };

static int minor_version; /* of Linux 5; 20 stands for 6.0 */

long syscall(long sysno, ...)
{
	va_list arguments;

	va_start(arguments, sysno);

	const struct perf_event_attr *attr = va_arg(arguments, struct perf_event_attr *);

	va_end(arguments);
	errno = EINVAL;
	if ((attr->read_format & PERF_FORMAT_LOST && minor_version < 20) ||
	    (attr->build_id && minor_version < 12) || (attr->cgroup && minor_version < 7) ||
	    attr->config == UNKNOWN_CONFIG)
		return -1;
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int open_demanding(struct event *event, struct error *err)
{
	int cpu = 0;

	event->attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	event->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
	event->attr.build_id = event->attr.cgroup = event->attr.ksymbol = true;
	return event_open(event, WHOLE_SYSTEM, &(cpu_list){ &cpu, 1, 1 }, err);
}

static void only_what_is_lacking_is_dropped(void **state)
{
	static const int versions[] = { 4, 10, 15, 20 };
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		AUTO(event_free) struct event *event = event_parse("cpu-clock", &err);

		minor_version = versions[i];
		assert_int_equal(open_demanding(event, &err), 0);
		assert_int_equal(event->attr.read_format,
				 PERF_FORMAT_ID | (minor_version >= 20 ? PERF_FORMAT_LOST : 0));
		assert_int_equal(event->attr.build_id, minor_version >= 12);
		assert_int_equal(event->attr.sample_type,
				 PERF_SAMPLE_IP | (minor_version >= 7 ? PERF_SAMPLE_CGROUP : 0));
		assert_true(event->attr.ksymbol);
	}
}

static void another_refusal_is_not_blamed_on_the_bits(void **state)
{
	struct error err;
	AUTO(event_free) struct event *event = event_parse("cpu-clock", &err);

	(void)state;
	minor_version = 20;
	event->attr.config = UNKNOWN_CONFIG;
	assert_int_equal(open_demanding(event, &err), -1);
	assert_int_equal(err.code, EINVAL);
	assert_true(event->attr.build_id && event->attr.cgroup);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_is_lacking_is_dropped),
		cmocka_unit_test(another_refusal_is_not_blamed_on_the_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
