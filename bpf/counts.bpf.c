/*
 * Counts per cgroup, from one event per CPU that all cgroups share.
 *
 * A CPU has an owner: the cgroup that runs on it, or the idle task. Whenever the owner changes, the
 * counters are read and their growth is charged to the outgoing owner alone. A switch between tasks
 * of one cgroup reads nothing. With the usual CPU mitigations, calls are most of the cost.
 */
#include "bpf/counts.h"
#include "bpf/event_time.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u32 nr_counters = 0;
const volatile __u8 sources[MAX_BPF_COUNTERS] = {}, late_ticks[MAX_BPF_COUNTERS] = {};
/* Whether the kernel lets us call bpf_perf_event_read_value(). */
const volatile bool timed = false;

__u64 losses[NR_COUNT_LOSSES];
/* The generation that the loader has started on every CPU that is online. */
generation_t all_reached;

struct cpu_state {
	struct count_key owner;
	bool owner_selected;
	__u64 task; /* the address of the one last seen to run */
	__u64 switches_seen;
	__u64 charged_ns; /* the time of `last` */
	struct reading last[MAX_BPF_COUNTERS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

/* At cpu * nr_counters + counter. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct count_key));
} totals SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpu_states, &zero);
}

/* A CPU that missed the end of an interval was offline. That time is charged to no one. */
static __always_inline bool is_counting(const struct cpu_state *cpu)
{
	return cpu->owner.generation && cpu->owner.generation >= all_reached;
}

static __always_inline struct reading *totals_of(const struct count_key *owner)
{
	static const struct reading zeros[MAX_BPF_COUNTERS];
	struct reading *found = bpf_map_lookup_elem(&totals, owner);

	if (found)
		return found;
	if (bpf_map_update_elem(&totals, owner, zeros, BPF_NOEXIST))
		__sync_fetch_and_add(&losses[COUNT_MAP_FULL], 1);
	return bpf_map_lookup_elem(&totals, owner);
}

/* The scheduler's own tally also has the switches that were kept from BPF. */
static __always_inline __u64 switches_so_far(const struct cpu_state *cpu,
					     const struct task_struct *running)
{
	if (bpf_core_field_exists(running->se.cfs_rq))
		return running->se.cfs_rq->rq->nr_switches;
	return cpu->switches_seen;
}

/* `reading` comes with the clock's time in each field. */
static __always_inline long read_counter(const struct cpu_state *cpu, __u32 counter,
					 const struct task_struct *running, struct reading *reading)
{
	__u32 index = cpu->owner.cpu * nr_counters + counter;
	enum count_source source = sources[counter];

	if (source == FROM_CLOCK)
		return 0;
	if (source == FROM_SCHEDULER) {
		reading->value = switches_so_far(cpu, running);
		return 0;
	}
	if (source == FROM_EVENT && timed)
		return bpf_perf_event_read_value(&events, index, (void *)reading, sizeof(*reading));

	__s64 value = bpf_perf_event_read(&events, index);

	reading->value = value;
	return value < 0 ? value : 0;
}

enum { SHARE_BITS = 20 };

static __always_inline __u64 part_way(__u64 from, __u64 to, __u64 share)
{
	__u64 way = to - from;

	return from + (way >> SHARE_BITS) * share +
	       ((way & ((1 << SHARE_BITS) - 1)) * share >> SHARE_BITS);
}

/*
 * `pending` has a bit for each enum late_tick that is about to happen. The last `other_ns` are left
 * for the next owner, and with them their share of each counter's growth.
 */
static __always_inline void charge_owner(struct cpu_state *cpu, const struct task_struct *running,
					 __u32 pending, __u64 now_ns, __u64 other_ns)
{
	__u64 span_ns = now_ns - cpu->charged_ns;

	if (other_ns && other_ns >= span_ns)
		return;

	struct reading *total = cpu->owner_selected ? totals_of(&cpu->owner) : NULL;
	__u64 share = other_ns ? ((span_ns - other_ns) << SHARE_BITS) / span_ns : 0;

	cpu->charged_ns = now_ns - other_ns;
	for (__u32 i = 0; i < nr_counters; i++) {
		struct reading now = { now_ns, now_ns, now_ns }, *last = &cpu->last[i];
		long failure = read_counter(cpu, i, running, &now);

		if (failure) {
			/* On a machine with two kinds of core, an event may exist on one only. */
			if (failure != -ENOENT)
				__sync_fetch_and_add(&losses[COUNT_UNREADABLE], 1);
			continue;
		}
		now.value += pending >> late_ticks[i] & 1;
		if (now.value < last->value)
			now.value = last->value;
		if (other_ns)
			now = (struct reading){ part_way(last->value, now.value, share),
						part_way(last->enabled_ns, now.enabled_ns, share),
						part_way(last->running_ns, now.running_ns, share) };
		barrier_var(total); /* or clang adds the offset before the check for NULL */
		if (total) {
			total[i].value += now.value - last->value;
			total[i].enabled_ns += now.enabled_ns - last->enabled_ns;
			total[i].running_ns += now.running_ns - last->running_ns;
		}
		*last = now;
	}
}

static __always_inline void set_owner(struct cpu_state *cpu, const struct task_struct *task)
{
	cpu->task = (__u64)task;
	cpu->owner.cgroup_id = cgroup_id_of(task);
	cpu->owner.idle = is_idle(task);
	cpu->owner_selected = cgroup_is_selected(task);
}

/* Since it last came on the CPU. The scheduler does not keep that for the idle task. */
static __always_inline __u64 time_on_cpu(const struct task_struct *running)
{
	if (is_idle(running) || !bpf_core_field_exists(running->sched_info) ||
	    !bpf_core_field_exists(running->se.cfs_rq))
		return -1ULL;
	return running->se.cfs_rq->rq->clock - running->sched_info.last_arrival ?: 1;
}

/*
 * Some kernels keep some switches from BPF. The task that is found running then gets the time since
 * it came; where that is not known, all since the last reading.
 */
static __always_inline void catch_up(struct cpu_state *cpu, const struct task_struct *running)
{
	if (cpu->task != (__u64)running) {
		__sync_fetch_and_add(&losses[COUNT_SWITCH_MISSED], 1);
		charge_owner(cpu, running, 0, bpf_ktime_get_ns(), time_on_cpu(running));
		set_owner(cpu, running);
	}
}

static __always_inline int hand_over(const struct task_struct *prev, const struct task_struct *next)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !is_counting(cpu))
		return 0;
	catch_up(cpu, prev);
	cpu->task = (__u64)next;
	cpu->switches_seen += prev != next;

	bool other_cgroup = cgroup_id_of(next) != cpu->owner.cgroup_id;

	if (other_cgroup || is_idle(next) != cpu->owner.idle) {
		__u32 pending = 1 << TICKS_AFTER_SWITCH | other_cgroup << TICKS_AFTER_CGROUP_SWITCH;

		charge_owner(cpu, prev, prev != next ? pending : 0,
			     prev != next ? time_of_switch(prev) : bpf_ktime_get_ns(), 0);
		set_owner(cpu, next);
	}
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(count_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	return hand_over(prev, next);
}

/*
 * Moving a running task to another cgroup causes no switch, but perf's controller then calls a
 * function on the task's CPU. The loader attaches this where such calls end.
 */
SEC("raw_tp")
int count_move(void *context)
{
	const struct task_struct *current = bpf_get_current_task_btf();

	return hand_over(current, current);
}

/* The loader runs this on each CPU to end an interval, with the next generation, or 0 to pause. */
SEC("raw_tp")
int count_interval(struct bpf_raw_tracepoint_args *context)
{
	const struct task_struct *current = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (is_counting(cpu)) {
		catch_up(cpu, current);
	} else {
		/* Its events may be new ones. Their first reading is charged to no one. */
		cpu->owner_selected = false;
		for (__u32 i = 0; i < nr_counters; i++)
			cpu->last[i].value = 0;
	}
	cpu->owner.cpu = bpf_get_smp_processor_id();
	charge_owner(cpu, current, 0, bpf_ktime_get_ns(), 0);
	set_owner(cpu, current);
	cpu->owner.generation = context->args[0];
	return 0;
}
