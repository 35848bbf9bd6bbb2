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
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NEW 0x800
#define PF_IO_WORKER 0x00000010
#define PF_KTHREAD 0x00200000
#define SIGKILL 9
#define SEND_SIG_PRIV 1 /* in place of a siginfo: the kernel itself is the sender */
#define SIGNAL_GROUP_EXIT 0x4

enum cgroup_subsys_id { perf_event_cgrp_id, memory_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	__s64 counter;
} atomic_long_t;

struct kernfs_node {
	unsigned int hash;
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
	int level;
};

struct page_counter {
	atomic_long_t usage;
	unsigned long max;
};

struct mem_cgroup {
	struct cgroup_subsys_state css;
	struct page_counter memory, memsw;
};

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	struct mm_struct *oom_mm;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct rq {
	__u64 nr_switches;
	__u64 clock, clock_task, clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_pelt, throttled_clock_pelt_time;
	__u64 throttled_clock_self, throttled_clock_self_time;
};

/* Up to Linux 5.18, and in the first releases of 5.15. */
struct cfs_rq___task_clock {
	__u64 throttled_clock_task, throttled_clock_task_time;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	unsigned char sched_delayed;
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

struct thread_info {
	__u64 preempt_count; /* on arm64 */
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags;
	int on_cpu, on_rq, wake_cpu;
	unsigned long nvcsw, nivcsw;
	int pid;
	struct mm_struct *mm;
	bool throttled;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	struct task_struct *real_parent;
	struct signal_struct *signal;
	__u64 start_time;
	int exit_code;
	char comm[16];
};

struct gendisk {
	int major, first_minor;
};

struct block_device {
	struct gendisk *bd_disk;
};

struct bvec_iter {
	unsigned int bi_size;
};

struct bio {
	struct block_device *bi_bdev;
	unsigned int bi_opf;
	struct bvec_iter bi_iter;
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

/*
 * Running or waiting for a CPU. The state does not tell: a task can be preempted on its way to
 * sleep. Since Linux 6.12 (152e11f6df29), a task that sleeps can stay on its queue for a while.
 */
static __always_inline bool is_runnable(const struct task_struct *task)
{
	/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): as above */
	if (bpf_core_field_exists(task->se.sched_delayed) &&
	    BPF_CORE_READ_BITFIELD(task, se.sched_delayed))
		return false;
	return BPF_CORE_READ_BITFIELD(task, on_rq);
	/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
}

/* Of the task that sched_switch takes off a CPU. One that is preempted may be about to sleep. */
static __always_inline bool stays_runnable(const struct task_struct *prev, bool preempted)
{
	return preempted || prev->__state == TASK_RUNNING;
}
