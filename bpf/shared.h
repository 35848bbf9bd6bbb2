/* What all programs share with their loaders. */
#pragma once

#include <linux/types.h>

/*
 * Programs add up in a hash map whose keys start with a generation, the number of the interval.
 * The loader moves all CPUs on to the next generation, then takes the older entries out at leisure.
 * Nothing is measured in generation 0.
 */
typedef __u32 generation_t;

enum { COMM_SIZE = 16 };

/* Whom to measure; constant once a program is loaded. */
struct selection {
	__u32 hierarchy; /* as in /proc/cgroups: 0 is v2 */
	__u32 by_cgroup; /* only those in the map selected_cgroups, and their descendants */
	__u32 by_cpu; /* only those in the map selected_cpus */
};
