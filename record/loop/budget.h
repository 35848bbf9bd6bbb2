/*
 * How the memory for rings is shared out. Every CPU has one ring for samples and one for the
 * side-band. Together they take at most RING_BUDGET, a part of the machine's memory, and what the
 * user may lock. Copies of stacks are made smaller, or left out, before a ring gets too short.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* 1 GiB, less 64 MiB for the rings of BPF programs. With 256 CPUs those take 50 MiB at most. */
#define RING_BUDGET (960ULL << 20)

/* What each CPU's samples need. */
struct ring_demand {
	uint64_t bytes_per_second; /* without the copies that the plan decides on */
	uint64_t copies_per_second;
	size_t chosen_size; /* by -m, or 0 */
};

struct ring_plan {
	size_t sample_size, sideband_size;
	uint32_t copy_size; /* 0: there is no room for copies */
	uint64_t copies_last_ns; /* how long a busy CPU takes to fill its ring with them, or 0 */
};

/* For all rings together, with their control pages. */
uint64_t ring_allowance(size_t nr_cpus);

struct ring_plan ring_plan(struct ring_demand demand, uint64_t bytes_per_cpu);
