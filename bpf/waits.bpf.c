/*
 * Time that threads spend runnable but not running, and why.
 *
 * Each CPU keeps a history of who held it. When a wait ends, the time for which the thread's run
 * queue was throttled goes to its quota, and the rest is shared out along that history:
 *
 *	wait:        |-- quota --|------------- the rest -------------|
 *	history:  ... a ...  | idle |     b     |  a  |       c       | the thread runs
 */
#include "bpf/waits.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define HISTORY_LENGTH 512 /* a power of two */
#define SCALE_BITS 16

generation_t generation;
__u64 losses[NR_WAIT_LOSSES];

struct wait {
	__u64 since_ns; /* 0 unless waiting. Whoever exchanges it owns the time up to then. */
	__u64 runtime_ns;
	__u64 queue; /* the address of its cfs_rq then, and */
	__u64 throttled_ns; /* that one's throttled_clock() */
	__u32 cpu;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct wait);
} waits SEC(".maps");

/* It begins where the one before it ends. */
struct turn {
	__u64 holder;
	__u64 end_ns;
};

struct history {
	__u64 task, holder; /* running since the last turn ended */
	__u64 nr_turns;
	struct turn turns[HISTORY_LENGTH];
};

/* By CPU. Not a per-CPU map, since a migration reads that of another CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct history);
} histories SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct wait_key);
	__type(value, __u64);
} sums SEC(".maps");

static __always_inline struct cfs_rq *queue_of(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ? task->se.cfs_rq : NULL;
}

/* A clock that runs while the queue, or one above it, is throttled. */
static __always_inline __u64 throttled_clock(const struct cfs_rq *queue)
{
	if (!queue || !bpf_core_field_exists(queue->throttle_count))
		return 0;

	const struct rq *rq = queue->rq;

	if (bpf_core_field_exists(queue->throttled_clock_self)) {
		__u64 since_ns = queue->throttled_clock_self;

		return queue->throttled_clock_self_time + (since_ns ? rq->clock - since_ns : 0);
	}

	/* Before Linux 6.5 there is only the load tracker's time, which can run a little slow. */
	__u64 so_far_ns = rq->clock_pelt - rq->lost_idle_time - queue->throttled_clock_pelt;

	return queue->throttled_clock_pelt_time + (queue->throttle_count ? so_far_ns : 0);
}

static __always_inline bool is_throttled(const struct task_struct *task)
{
	const struct cfs_rq *queue = queue_of(task);

	/* Newer kernels throttle each thread by itself, as it returns to user space. */
	if (bpf_core_field_exists(task->throttled))
		return task->throttled;
	return queue && bpf_core_field_exists(queue->throttle_count) && queue->throttle_count;
}

static __always_inline __u64 holder_of(const struct task_struct *task)
{
	return is_idle(task) ? HOLDER_IDLE : cgroup_id_of(task);
}

static __always_inline struct turn *turn_before(struct history *history, __u64 steps)
{
	return &history->turns[(history->nr_turns - steps) & (HISTORY_LENGTH - 1)];
}

static __noinline void add_wait(__u64 cgroup_id, __u64 holder, __u64 length_ns)
{
	struct wait_key key = { generation, 0, cgroup_id, holder };
	__u64 *sum = bpf_map_lookup_elem(&sums, &key);

	if (!sum && !bpf_map_update_elem(&sums, &key, &length_ns, BPF_NOEXIST))
		return;
	/* Another CPU may have been first. */
	sum = sum ?: bpf_map_lookup_elem(&sums, &key);
	if (sum)
		__sync_fetch_and_add(sum, length_ns);
	else
		__sync_fetch_and_add(&losses[WAIT_MAP_FULL], 1);
}

/* The part of a wait that is still to be shared out. */
struct sharing {
	__u64 cgroup_id;
	__u64 begin_ns, end_ns;
	__u64 scale; /* above 1 << SCALE_BITS if the wait is older than the history */
	__u64 idle_means;
	__u32 cpu;
};

/* Step 0 is the turn that has not ended; each further step goes one back. */
static long share_with_turn(__u32 step, void *context)
{
	struct sharing *sharing = context;
	__u32 cpu = sharing->cpu;
	struct history *history = bpf_map_lookup_elem(&histories, &cpu);

	if (!history)
		return 1;

	__u64 holder = step ? turn_before(history, step)->holder : history->holder;
	__u64 begin_ns = turn_before(history, step + 1)->end_ns;

	if (begin_ns < sharing->begin_ns)
		begin_ns = sharing->begin_ns;
	if (begin_ns < sharing->end_ns) {
		add_wait(sharing->cgroup_id, holder == HOLDER_IDLE ? sharing->idle_means : holder,
			 (sharing->end_ns - begin_ns) * sharing->scale >> SCALE_BITS);
		sharing->end_ns = begin_ns;
	}
	return sharing->end_ns <= sharing->begin_ns;
}

static __always_inline void share_out(struct sharing *sharing)
{
	__u32 cpu = sharing->cpu;
	struct history *history = bpf_map_lookup_elem(&histories, &cpu);

	if (!history || sharing->begin_ns >= sharing->end_ns)
		return;

	__u64 oldest_ns = turn_before(history, HISTORY_LENGTH)->end_ns;

	sharing->scale = 1 << SCALE_BITS;
	if (oldest_ns >= sharing->end_ns) {
		__sync_fetch_and_add(&losses[WAIT_NOT_STORED], 1);
		return;
	}
	if (oldest_ns > sharing->begin_ns) {
		sharing->scale = ((sharing->end_ns - sharing->begin_ns) << SCALE_BITS) /
				 (sharing->end_ns - oldest_ns);
		__sync_fetch_and_add(&losses[WAIT_ESTIMATED], 1);
	}
	bpf_loop(HISTORY_LENGTH, share_with_turn, sharing, 0);
}

static __noinline void account(const struct task_struct *task, const struct wait *wait,
			       __u64 since_ns, __u64 end_ns)
{
	if (!generation || end_ns <= since_ns || !cpu_is_selected(wait->cpu) ||
	    !cgroup_is_selected(task))
		return;

	const struct cfs_rq *queue = queue_of(task);
	__u64 clock_ns = throttled_clock(queue), quota_ns = 0;
	struct sharing sharing = { .cgroup_id = cgroup_id_of(task),
				   .end_ns = end_ns,
				   .idle_means = HOLDER_IDLE,
				   .cpu = wait->cpu };

	if (is_throttled(task))
		quota_ns = end_ns - since_ns;
	else if (wait->queue == (__u64)queue)
		quota_ns = clock_ns > wait->throttled_ns ? clock_ns - wait->throttled_ns : 0;
	else if (clock_ns) /* It came to this queue while waiting, so we have no first reading. */
		sharing.idle_means = HOLDER_QUOTA;

	if (quota_ns > end_ns - since_ns)
		quota_ns = end_ns - since_ns;
	if (quota_ns)
		add_wait(sharing.cgroup_id, HOLDER_QUOTA, quota_ns);
	sharing.begin_ns = since_ns + quota_ns;
	share_out(&sharing);
}

static __always_inline void take_readings(struct wait *wait, const struct task_struct *task)
{
	const struct cfs_rq *queue = queue_of(task);

	wait->runtime_ns = task->se.sum_exec_runtime;
	wait->queue = (__u64)queue;
	wait->throttled_ns = throttled_clock(queue);
	wait->cpu = task->wake_cpu;
}

static __noinline void begin_wait(struct task_struct *task, __u64 now_ns)
{
	if (!generation || is_idle(task))
		return;

	struct wait *wait =
		bpf_task_storage_get(&waits, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!wait) {
		__sync_fetch_and_add(&losses[WAIT_NOT_STORED], 1);
	} else if (!wait->since_ns) {
		take_readings(wait, task);
		wait->since_ns = now_ns;
	}
}

/* If the task has run meanwhile, the kernel kept the real end from BPF. */
static __always_inline void end_wait(struct task_struct *task, __u64 now_ns)
{
	struct wait *wait = bpf_task_storage_get(&waits, task, NULL, 0);

	if (!wait || !wait->since_ns)
		return;

	__u64 since_ns = __sync_lock_test_and_set(&wait->since_ns, 0);

	if (since_ns)
		account(task, wait, since_ns,
			now_ns - (task->se.sum_exec_runtime - wait->runtime_ns));
}

/* Accounts for a wait so far, and lets it go on. NULL if the task is not waiting. */
static __always_inline struct wait *split_wait(struct task_struct *task, __u64 now_ns)
{
	struct wait *wait = bpf_task_storage_get(&waits, task, NULL, 0);
	__u64 since_ns = wait ? wait->since_ns : 0;

	if (!wait || !since_ns ||
	    __sync_val_compare_and_swap(&wait->since_ns, since_ns, now_ns) != since_ns)
		return NULL;
	account(task, wait, since_ns, now_ns);
	take_readings(wait, task);
	return wait;
}

static __always_inline void end_turn(const struct task_struct *prev, const struct task_struct *next,
				     __u64 now_ns)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct history *history = bpf_map_lookup_elem(&histories, &cpu);
	__u64 holder = holder_of(prev);

	if (!history)
		return;
	if (history->task && history->task != (__u64)prev)
		__sync_fetch_and_add(&losses[WAIT_SWITCH_MISSED], 1);
	if (turn_before(history, 1)->holder != holder)
		history->nr_turns++;
	*turn_before(history, 1) = (struct turn){ holder, now_ns };
	history->task = (__u64)next;
	history->holder = holder_of(next);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(wait_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	__u64 now_ns = bpf_ktime_get_ns();

	end_turn(prev, next, now_ns);
	end_wait(prev, now_ns);
	end_wait(next, now_ns);
	if (stays_runnable(prev, preempted))
		begin_wait(prev, now_ns);
	return 0;
}

/* A thread can be woken before it has left its CPU. */
SEC("tp_btf/sched_wakeup")
int BPF_PROG(wait_wakeup, struct task_struct *task)
{
	if (!is_on_cpu(task))
		begin_wait(task, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(wait_birth, struct task_struct *task)
{
	begin_wait(task, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(wait_migration, struct task_struct *task, int new_cpu)
{
	struct wait *wait = split_wait(task, bpf_ktime_get_ns());

	if (wait)
		wait->cpu = new_cpu;
	return 0;
}

/* Run at the start and after each interval, so that a thread that never gets to run is seen too. */
SEC("iter/task")
int split_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || is_on_cpu(task))
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();

	if (!split_wait(task, now_ns) && task->__state == TASK_RUNNING)
		begin_wait(task, now_ns);
	return 0;
}

/* Run on each CPU: tells who holds one that never switches, and waits for the hooks. */
SEC("raw_tp")
int note_holder(void *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct history *history = bpf_map_lookup_elem(&histories, &cpu);

	if (history)
		history->holder = holder_of(bpf_get_current_task_btf());
	return 0;
}
