/*
 * Counts per cgroup. Each event is counted by one of two methods, and both yield count_rows:
 *
 *	bpf_counters	every cgroup apart, from one descriptor per event and CPU
 *	cgroup_counters	a few cgroups that are known at the start, from the kernel's cgroup events
 */
#pragma once

#include "bpf/counts.h"
#include "record/session.h"

struct counter {
	struct event *event;
	uint32_t index; /* in the file */
};

typedef VECTOR(struct counter) counter_list;
typedef VECTOR(struct count_row) count_rows;

/*
 * For both methods, the constructor opens and enables the events, which must outlive the object.
 * Each read appends the growth since the one before; what the first appends is of no use.
 */

struct bpf_counters *bpf_counters_new(struct session *session, const counter_list *list,
				      struct error *err);
int bpf_counters_read(struct bpf_counters *counters, count_rows *rows, struct error *err);
void bpf_counters_free(struct bpf_counters *counters);

struct cgroup_counters *cgroup_counters_new(struct session *session, const counter_list *list,
					    struct error *err);
void cgroup_counters_read(struct cgroup_counters *counters, count_rows *rows);
void cgroup_counters_free(struct cgroup_counters *counters);

/* Makes an event's reads yield a struct reading. */
#define READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static inline void reading_add(struct reading *sum, const struct reading *more)
{
	sum->value += more->value;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}

/*
 * Takes a counted descendant out of a reading. The two may have been multiplexed differently, so
 * it is their estimates that are subtracted; the rest keeps the whole's share of running time.
 */
struct reading reading_without(struct reading whole, struct reading part);
