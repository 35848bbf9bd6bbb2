#pragma once

#include <stdint.h>
#include <time.h>

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

static inline uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* main() calls this first. */
void clock_init(void);

/*
 * CLOCK_MONOTONIC is the host's, also in a time namespace: that is the clock of samples and of BPF.
 * So do not give such a time to a timer.
 */
uint64_t clock_ns(clockid_t clock);

/* For a timer on CLOCK_MONOTONIC. */
struct timespec clock_deadline(uint64_t wait_ns);
