/* Pids as cgrec's namespace numbers them, which is how the kernel's own records have them. */
#pragma once

#include "bpf/kernel.h"

__u64 pid_namespace;
__u32 pid_level;

static __always_inline const struct upid *upid_at(const struct pid *pid, __u32 level)
{
	return (const void *)pid->numbers + level * bpf_core_type_size(struct upid);
}

/* 0 for a thread outside cgrec's namespace. */
static __noinline __u32 tid_of(const struct task_struct *task)
{
	if (pid_level == 0)
		return task->pid;

	const struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (BPF_CORE_READ(pid, level) < pid_level)
		return 0;

	const struct upid *upid = upid_at(pid, pid_level);

	return (__u64)BPF_CORE_READ(upid, ns) == pid_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u32 pid_of(const struct task_struct *task)
{
	return tid_of(task->group_leader);
}

/* The loader runs this once, with bpf_run_here(), before it attaches anything. */
SEC("raw_tp")
int learn_namespace(void *context)
{
	const struct task_struct *loader = bpf_get_current_task_btf();
	const struct pid *pid = BPF_CORE_READ(loader, thread_pid);

	pid_level = BPF_CORE_READ(pid, level);

	const struct upid *upid = upid_at(pid, pid_level);

	pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	return 0;
}
