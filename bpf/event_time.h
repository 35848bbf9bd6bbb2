/*
 * One reading of the clock for all programs that run at a switch or a wake-up.
 *
 * One meter's stretch of time ends where another's begins: running, blocked, waiting, running. If
 * each read the clock by itself, the time between their hooks would be in none or in both. For a
 * thread that switches all the time, that is several percent of its life.
 */
#pragma once

#include "bpf/kernel.h"

/* The latest event on a CPU. A task's number of switches tells its events apart. */
struct event_time {
	__u64 task, number;
	__u64 time_ns;
};

/* The loaders give all objects the same map. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct event_time);
} event_times SEC(".maps");

static __always_inline __u64 time_of_event(const struct task_struct *task, bool is_wakeup)
{
	__u64 number = 2 * (task->nvcsw + task->nivcsw) + is_wakeup;
	__u32 only = 0;
	struct event_time *latest = bpf_map_lookup_elem(&event_times, &only);

	if (!latest)
		return bpf_ktime_get_ns();
	if (latest->task != (__u64)task || latest->number != number)
		*latest = (struct event_time){ (__u64)task, number, bpf_ktime_get_ns() };
	return latest->time_ns;
}

static __always_inline __u64 time_of_switch(const struct task_struct *prev)
{
	return time_of_event(prev, false);
}

/* Only for a task that has left its CPU, since one that has not can be woken many times. */
static __always_inline __u64 time_of_wakeup(const struct task_struct *task)
{
	return time_of_event(task, true);
}
