/*
 * The few kernel fields that our programs read. libbpf finds their real offsets at load time, so
 * order and absence mean nothing here.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define PF_KTHREAD 0x00200000

enum cgroup_subsys_id { perf_event_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct rq {
	__u64 nr_switches;
	__u64 clock, clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_pelt, throttled_clock_pelt_time;
	__u64 throttled_clock_self, throttled_clock_self_time;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long long last_arrival;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	unsigned int __state, flags;
	int on_cpu, wake_cpu;
	int pid;
	bool throttled;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

static __always_inline bool is_idle(const struct task_struct *task)
{
	return task->pid == 0;
}

/* Its width differs between kernels. */
static __always_inline bool is_on_cpu(const struct task_struct *task)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro has every width */
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

/* Of the task that sched_switch takes off a CPU. One that is preempted may be about to sleep. */
static __always_inline bool stays_runnable(const struct task_struct *prev, bool preempted)
{
	return preempted || prev->__state == TASK_RUNNING;
}
