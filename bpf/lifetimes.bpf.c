/* Tells when cgroups are created, removed and renamed. */
#include "bpf/lifetimes.h"
#include "bpf/kernel.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile int hierarchy = 0;

__u64 lost_changes;

/* The kernel holds one lock around all these tracepoints, for a buffer of its own. */
struct cgroup_change draft;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} changes SEC(".maps");

static __always_inline int tell(enum cgroup_change_kind kind, const struct cgroup *cgroup,
				const char *path)
{
	if (BPF_CORE_READ(cgroup, root, hierarchy_id) != hierarchy)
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
