/*
 * Preloaded into cgrec, this plays a PMU with the kernel's cpu-clock. CPU 0 alone has `bus-cycles`.
 * All CPUs have `cycles`, and `instructions`, which reports that it ran for half of the time.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FDS = 4096, RUNNING_WORD = 2 };

static bool is_multiplexed[MAX_FDS];

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	va_list list;

	va_start(list, sysno);

	struct perf_event_attr *asked = va_arg(list, void *), clock;
	long words[5];

	for (int i = 0; i < 5; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (sysno != SYS_perf_event_open || asked->type != PERF_TYPE_HARDWARE)
		return real(sysno, asked, words[0], words[1], words[2], words[3], words[4]);
	if (asked->config == PERF_COUNT_HW_BUS_CYCLES && (int)words[1] != 0) {
		errno = ENOENT;
		return -1;
	}
	clock = *asked;
	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_CPU_CLOCK;

	long fd = real(sysno, &clock, words[0], words[1], words[2], words[3]);

	if (fd >= 0 && fd < MAX_FDS)
		is_multiplexed[fd] = asked->config == PERF_COUNT_HW_INSTRUCTIONS;
	return fd;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	ssize_t size = syscall(SYS_read, fd, buf, nbytes);

	if (size > 0 && fd < MAX_FDS && is_multiplexed[fd])
		((uint64_t *)buf)[RUNNING_WORD] /= 2;
	return size;
}
