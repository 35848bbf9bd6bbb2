/*
 * Counts per cgroup. Each event is counted by one of two methods, and both yield count_rows:
 *
 *	bpf_counters	every cgroup apart, from one descriptor per event and CPU
 *	cgroup_counters	a few cgroups that are known at the start, from the kernel's cgroup events
 *
 * For both, the constructor opens and enables the events, which must outlive the object. Each read
 * appends the growth since the one before; what the first appends is of no use.
 */
#pragma once

#include "bpf/counts.h"
#include "record/session/session.h"

struct counter {
	struct event *event;
	uint32_t index; /* in the file */
};

typedef VECTOR(struct counter) counter_list;
typedef VECTOR(struct count_row) count_rows;

/* For a CPU that has come online: the list's events count there again. */
int counters_reopen(const counter_list *list, int cpu, struct error *err);

/* Makes an event's reads yield a struct reading. */
#define READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static inline void reading_add(struct reading *sum, const struct reading *more)
{
	sum->value += more->value;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}
