/* What the workloads of tests/scenarios share. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline void enter_cgroup(const char *dir)
{
	char procs[4200];

	snprintf(procs, sizeof(procs), "%s/cgroup.procs", dir);

	int fd = open(procs, O_WRONLY);

	if (fd < 0 || write(fd, "0", 1) != 1 || close(fd) < 0)
		err(1, "%s", procs);
}

/* For so long on the wall clock, and nearly all of it in this function. */
static __attribute__((noinline, unused)) void spin(long ms)
{
	for (uint64_t end_ns = now_ns() + ms * 1000000; now_ns() < end_ns;)
		for (volatile int i = 0; i < 100000; i++)
			;
}
