/*
 * Tells whom the OOM killer kills, and whose limit it was.
 *
 * The tracepoint mark_victim has only a pid before Linux 6.9. But the killer sends SIGKILL just
 * before it, while it keeps the victim from freeing its memory. So the victim is described at the
 * signal, and mark_victim in the same thread confirms that the OOM killer sent it.
 */
#include "bpf/oom.h"
#include "bpf/pids.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define MAX_DEPTH 64
/* A charge fails this close to the limit: it asks for several pages, and others are being freed. */
#define SLACK_PAGES 256
#define SAME_KILL_NS 100000000

__u64 lost_kills;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} kills SEC(".maps");

/* The last SIGKILL that the kernel sent from each thread. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct oom_kill);
} suspects SEC(".maps");

static __always_inline bool is_full(const struct page_counter *counter)
{
	__u64 usage = BPF_CORE_READ(counter, usage.counter), max = BPF_CORE_READ(counter, max);

	return max && usage + SLACK_PAGES >= max;
}

/* The id of the cgroup at or above `own` that has the path of the memory cgroup, or 0. */
static __noinline __u64 namesake_of(const struct cgroup *memory, const struct cgroup *own)
{
	int level = BPF_CORE_READ(memory, level);

	for (int i = 0; i < MAX_DEPTH && BPF_CORE_READ(own, level) > level; i++)
		own = BPF_CORE_READ(own, self.parent, cgroup);
	/* The hash is that of the last part of the path. */
	if (BPF_CORE_READ(own, level) != level ||
	    BPF_CORE_READ(own, kn, hash) != BPF_CORE_READ(memory, kn, hash))
		return 0;
	return BPF_CORE_READ(own, kn, id);
}

static __always_inline void find_limit(const struct task_struct *victim, struct oom_kill *kill)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return;

	int controller = bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id);
	const struct mem_cgroup *memcg = (const void *)victim->cgroups->subsys[controller];
	const struct cgroup *own = cgroup_of(victim);

	/* Makes them plain numbers for the verifier, so that the loop can go up any path. */
	bpf_probe_read_kernel(&memcg, sizeof(void *), &memcg);
	bpf_probe_read_kernel(&own, sizeof(void *), &own);
	if (namesake_of(BPF_CORE_READ(memcg, css.cgroup), own) == kill->cgroup_id)
		kill->used_pages = BPF_CORE_READ(memcg, memory.usage.counter);

	bool is_v1 = BPF_CORE_READ(memcg, css.cgroup, root, hierarchy_id);

	for (int i = 0; i < MAX_DEPTH && memcg; i++) {
		if (is_full(&memcg->memory))
			kill->limit_pages = BPF_CORE_READ(memcg, memory.max);
		else if (is_v1 && is_full(&memcg->memsw))
			kill->limit_pages = BPF_CORE_READ(memcg, memsw.max);
		if (kill->limit_pages)
			break;
		memcg = (const void *)BPF_CORE_READ(memcg, css.parent);
	}
	if (kill->limit_pages)
		kill->limit_cgroup_id = namesake_of(BPF_CORE_READ(memcg, css.cgroup), own);
}

SEC("tp_btf/signal_generate")
int BPF_PROG(suspect_kill, int signal, void *info, struct task_struct *victim)
{
	if (signal != SIGKILL || (__u64)info != SEND_SIG_PRIV || !cgroup_is_selected(victim))
		return 0;

	__u64 killer = bpf_get_current_pid_tgid();
	const struct oom_kill *previous = bpf_map_lookup_elem(&suspects, &killer);
	struct oom_kill kill = { .time_ns = bpf_ktime_get_ns(),
				 .cgroup_id = cgroup_id_of(victim),
				 .pid = tid_of(victim->group_leader) };

	BPF_CORE_READ_STR_INTO(&kill.comm, victim, group_leader, comm);
	find_limit(victim, &kill);
	/* With memory.oom.group, the first victim may have freed its memory by now. */
	if (!kill.limit_pages && previous && kill.time_ns - previous->time_ns < SAME_KILL_NS) {
		kill.limit_pages = previous->limit_pages;
		kill.limit_cgroup_id = previous->limit_cgroup_id;
	}
	bpf_map_update_elem(&suspects, &killer, &kill, BPF_ANY);
	return 0;
}

/* It also marks tasks that were dying anyway. Those get no signal. */
SEC("raw_tp/mark_victim")
int confirm_kill(void *context)
{
	__u64 killer = bpf_get_current_pid_tgid();
	struct oom_kill *kill = bpf_map_lookup_elem(&suspects, &killer);

	if (!kill || !kill->cgroup_id || bpf_ktime_get_ns() - kill->time_ns > SAME_KILL_NS)
		return 0;
	if (bpf_ringbuf_output(&kills, kill, sizeof(*kill), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost_kills, 1);
	kill->cgroup_id = 0;
	return 0;
}
