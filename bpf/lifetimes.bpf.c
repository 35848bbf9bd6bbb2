/*
 * Tells when cgroups are created, removed and renamed, and how their main processes ended.
 *
 * The main process is known only once its cgroup is empty. Of those whose parent was outside the
 * cgroup, it is the one that lived longest: the others are probes, hooks and `docker exec`.
 */
#include "bpf/lifetimes.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 lost_changes;

/* The kernel holds one lock around all these tracepoints, for a buffer of its own. */
struct cgroup_change draft;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} changes SEC(".maps");

/* By cgroup id: the main process so far. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct process_end);
} endings SEC(".maps");

static __always_inline bool is_ours(const struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, root, hierarchy_id) == (int)selection.hierarchy;
}

static __always_inline int tell(enum cgroup_change_kind kind, const struct cgroup *cgroup,
				const char *path)
{
	if (!is_ours(cgroup))
		return 0;
	draft.time_ns = bpf_ktime_get_ns();
	draft.cgroup_id = BPF_CORE_READ(cgroup, kn, id);
	draft.kind = kind;

	__u64 size = bpf_probe_read_kernel_str(draft.path, sizeof(draft.path), path);

	if (size > sizeof(draft.path) ||
	    bpf_ringbuf_output(&changes, &draft, offsetof(struct cgroup_change, path) + size,
			       BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost_changes, 1);
	return 0;
}

SEC("raw_tp/cgroup_mkdir")
int BPF_PROG(tell_creation, struct cgroup *cgroup, const char *path)
{
	return tell(CGROUP_CREATED, cgroup, path);
}

SEC("raw_tp/cgroup_rmdir")
int BPF_PROG(tell_removal, struct cgroup *cgroup, const char *path)
{
	return tell(CGROUP_REMOVED, cgroup, path);
}

SEC("raw_tp/cgroup_rename")
int BPF_PROG(tell_rename, struct cgroup *cgroup, const char *path)
{
	return tell(CGROUP_RENAMED, cgroup, path);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(note_exit, struct task_struct *task)
{
	const struct signal_struct *process = task->signal;
	__u64 cgroup_id = cgroup_id_of(task);

	if (process->live.counter || cgroup_id_of(task->real_parent) == cgroup_id)
		return 0;

	const struct process_end *longest = bpf_map_lookup_elem(&endings, &cgroup_id);
	struct process_end ending = { .time_ns = bpf_ktime_get_ns() };

	ending.lifetime_ns = ending.time_ns - task->group_leader->start_time;
	if (longest && longest->lifetime_ns > ending.lifetime_ns)
		return 0;
	ending.wait_status = process->flags & SIGNAL_GROUP_EXIT ? process->group_exit_code :
								  task->group_leader->exit_code;
	ending.oom_killed = ending.wait_status == SIGKILL && BPF_CORE_READ(process, oom_mm);
	BPF_CORE_READ_STR_INTO(&ending.comm, task, group_leader, comm);
	bpf_map_update_elem(&endings, &cgroup_id, &ending, BPF_ANY);
	return 0;
}

SEC("raw_tp/cgroup_notify_populated")
int BPF_PROG(tell_ending, struct cgroup *cgroup, const char *path, int is_populated)
{
	__u64 cgroup_id = BPF_CORE_READ(cgroup, kn, id);
	const struct process_end *ending = bpf_map_lookup_elem(&endings, &cgroup_id);

	if (is_populated || !ending || !is_ours(cgroup))
		return 0;
	draft.main_process = *ending;
	bpf_map_delete_elem(&endings, &cgroup_id);
	return tell(CGROUP_EMPTIED, cgroup, path);
}
