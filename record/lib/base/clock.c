#include "base/clock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define HOST_TIME_NAMESPACE 0xeffffffaU /* its inode number, which the kernel has fixed */

static uint64_t monotonic_offset_ns;

void clock_init(void)
{
	struct stat namespace;

	/* The offsets are those of our children. Before Linux 6.1, those need not be ours. */
	if (stat("/proc/self/ns/time", &namespace) < 0 || namespace.st_ino == HOST_TIME_NAMESPACE)
		return;

	AUTO_FREE char *offsets =
		file_read(AT_FDCWD, "/proc/self/timens_offsets", MAX_KERNEL_FILE, NULL);
	const char *seconds = offsets ? text_after(offsets, "monotonic") : NULL;
	char *nanoseconds;

	if (!seconds)
		return;
	monotonic_offset_ns = strtoll(seconds, &nanoseconds, 10) * NSEC_PER_SEC;
	monotonic_offset_ns += strtoll(nanoseconds, NULL, 10);
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return timespec_ns(now) - (clock == CLOCK_MONOTONIC ? monotonic_offset_ns : 0);
}

struct timespec clock_deadline(uint64_t wait_ns)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	wait_ns += timespec_ns(now);
	return (struct timespec){ wait_ns / NSEC_PER_SEC, wait_ns % NSEC_PER_SEC };
}
