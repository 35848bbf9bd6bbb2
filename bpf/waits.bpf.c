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
#include "bpf/event_time.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define HISTORY_LENGTH 512 /* a power of two */
#define SCALE_BITS 16
#define ROOT_CGROUP_INODE 1

generation_t generation;
__u64 losses[NR_WAIT_LOSSES];

struct wait {
	__u64 since_ns; /* 0 unless waiting. Whoever exchanges it owns the time up to then. */
	__u64 began_ns; /* earlier than since_ns once the wait has been split */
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
	struct holder holder;
	__u64 end_ns;
};

struct history {
	__u64 task; /* running since the last turn ended, and */
	struct holder holder; /* on whose behalf */
	__u64 nr_turns;
	struct turn turns[HISTORY_LENGTH];
};

/* By CPU. Not a per-CPU map, since a migration reads that of another CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct history);
} histories SEC(".maps");

/* What does not fit into the first goes to the second, where all neighbours are HOLDER_OTHERS. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct wait_key);
	__type(value, __u64);
} sums SEC(".maps"), coarse_sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct bucket_key);
	__type(value, struct bucket);
} histogram SEC(".maps");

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

	const struct cfs_rq___task_clock *old = (const void *)queue;

	if (bpf_core_field_exists(old->throttled_clock_task))
		return old->throttled_clock_task_time +
		       (queue->throttle_count ? rq->clock_task - old->throttled_clock_task : 0);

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

/* The root cgroup has the kernel's threads and whatever was never placed, so its id says little. */
static __always_inline void find_holder(struct holder *holder, const struct task_struct *task)
{
	*holder = (struct holder){ .id = is_idle(task) ? HOLDER_IDLE : cgroup_id_of(task) };
	if ((__u32)holder->id == ROOT_CGROUP_INODE)
		bpf_probe_read_kernel_str(holder->comm, sizeof(holder->comm),
					  task->group_leader->comm);
}

static __always_inline bool is_same_holder(const struct holder *a, const struct holder *b)
{
	return a->id == b->id && a->comm[0] == b->comm[0] && a->comm[1] == b->comm[1];
}

static __always_inline struct turn *turn_before(struct history *history, __u64 steps)
{
	return &history->turns[(history->nr_turns - steps) & (HISTORY_LENGTH - 1)];
}

/* False if the map is full. */
static __always_inline bool add_to_map(void *map, const struct wait_key *key, __u64 length_ns)
{
	__u64 *sum = bpf_map_lookup_elem(map, key);

	if (!sum && !bpf_map_update_elem(map, key, &length_ns, BPF_NOEXIST))
		return true;
	/* Another CPU may have been first. */
	sum = sum ?: bpf_map_lookup_elem(map, key);
	if (!sum)
		return false;
	__sync_fetch_and_add(sum, length_ns);
	return true;
}

static __noinline void add_wait(__u64 cgroup_id, const struct holder *holder, __u64 length_ns)
{
	struct wait_key key = { generation, 0, cgroup_id, *holder };

	if (add_to_map(&sums, &key, length_ns))
		return;
	if (holder->id != cgroup_id && holder->id != HOLDER_IDLE && holder->id != HOLDER_QUOTA) {
		key.holder = (struct holder){ .id = HOLDER_OTHERS };
		__sync_fetch_and_add(&losses[WAIT_HOLDER_DROPPED], 1);
	}
	if (!add_to_map(&coarse_sums, &key, length_ns))
		__sync_fetch_and_add(&losses[WAIT_MAP_FULL], 1);
}

static __always_inline __u32 bucket_of(__u64 length_ns)
{
	__u64 halves = length_ns >> (FIRST_BUCKET_BITS - 1);
	__u32 doublings = 0;

	if (halves < 2)
		return 0;
	for (__u32 shift = 32; shift; shift /= 2)
		if (halves >> shift >= 2) {
			halves >>= shift;
			doublings += shift;
		}
	return 2 * doublings + halves - 1;
}

/* Functions with many branches are not static, so that each is verified once. */
__noinline int count_wait(__u64 cgroup_id, __u64 length_ns)
{
	struct bucket_key key = { generation, bucket_of(length_ns), cgroup_id };
	struct bucket *bucket = bpf_map_lookup_elem(&histogram, &key);

	if (!bucket) {
		bpf_map_update_elem(&histogram, &key, &(struct bucket){}, BPF_NOEXIST);
		bucket = bpf_map_lookup_elem(&histogram, &key);
	}
	if (!bucket) {
		__sync_fetch_and_add(&losses[WAIT_MAP_FULL], 1);
		return 0;
	}
	__sync_fetch_and_add(&bucket->count, 1);
	/* If two CPUs race here, the loser's wait is of the same bucket at least. */
	if (length_ns > bucket->max_ns)
		bucket->max_ns = length_ns;
	return 0;
}

/* The part of a wait that is still to be shared out. */
struct sharing {
	__u64 cgroup_id;
	__u64 begin_ns, end_ns;
	__u64 scale; /* above 1 << SCALE_BITS if the wait is older than the history */
	struct holder idle_means;
	__u32 cpu;
};

/*
 * Step 0 is the turn that has not ended; each further step goes one back. True when all is shared.
 * Since it is verified once, a plain loop can call it, and kernels without bpf_loop() will do.
 */
__noinline int share_with_turn(__u32 step, struct sharing *sharing)
{
	if (!sharing)
		return true;

	__u32 cpu = sharing->cpu;
	struct history *history = bpf_map_lookup_elem(&histories, &cpu);

	if (!history)
		return true;

	const struct holder *holder = step ? &turn_before(history, step)->holder : &history->holder;
	__u64 begin_ns = turn_before(history, step + 1)->end_ns;

	if (begin_ns < sharing->begin_ns)
		begin_ns = sharing->begin_ns;
	if (begin_ns < sharing->end_ns) {
		add_wait(sharing->cgroup_id,
			 holder->id == HOLDER_IDLE ? &sharing->idle_means : holder,
			 (sharing->end_ns - begin_ns) * sharing->scale >> SCALE_BITS);
		sharing->end_ns = begin_ns;
	}
	return sharing->end_ns <= sharing->begin_ns;
}

__noinline int share_out(struct sharing *sharing)
{
	if (!sharing)
		return 0;

	__u32 cpu = sharing->cpu;
	struct history *history = bpf_map_lookup_elem(&histories, &cpu);

	if (!history || sharing->begin_ns >= sharing->end_ns)
		return 0;

	__u64 oldest_ns = turn_before(history, HISTORY_LENGTH)->end_ns;

	sharing->scale = 1 << SCALE_BITS;
	if (oldest_ns >= sharing->end_ns) {
		__sync_fetch_and_add(&losses[WAIT_NOT_STORED], 1);
		return 0;
	}
	if (oldest_ns > sharing->begin_ns) {
		sharing->scale = ((sharing->end_ns - sharing->begin_ns) << SCALE_BITS) /
				 (sharing->end_ns - oldest_ns);
		__sync_fetch_and_add(&losses[WAIT_ESTIMATED], 1);
	}
	for (__u32 step = 0; step < HISTORY_LENGTH; step++)
		if (share_with_turn(step, sharing))
			break;
	return 0;
}

/* False if the wait is not one that we measure. */
static __noinline bool account(const struct task_struct *task, const struct wait *wait,
			       __u64 since_ns, __u64 end_ns)
{
	if (!generation || end_ns <= since_ns || !cpu_is_selected(wait->cpu) ||
	    !cgroup_is_selected(task))
		return false;

	const struct cfs_rq *queue = queue_of(task);
	__u64 clock_ns = throttled_clock(queue), quota_ns = 0;
	struct sharing sharing = { .cgroup_id = cgroup_id_of(task),
				   .end_ns = end_ns,
				   .idle_means.id = HOLDER_IDLE,
				   .cpu = wait->cpu };

	if (is_throttled(task))
		quota_ns = end_ns - since_ns;
	else if (wait->queue == (__u64)queue)
		quota_ns = clock_ns > wait->throttled_ns ? clock_ns - wait->throttled_ns : 0;
	else if (clock_ns) /* It came to this queue while waiting, so we have no first reading. */
		sharing.idle_means.id = HOLDER_QUOTA;

	if (quota_ns > end_ns - since_ns)
		quota_ns = end_ns - since_ns;
	if (quota_ns)
		add_wait(sharing.cgroup_id, &(struct holder){ .id = HOLDER_QUOTA }, quota_ns);
	sharing.begin_ns = since_ns + quota_ns;
	share_out(&sharing);
	return true;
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
		wait->since_ns = wait->began_ns = now_ns;
	}
}

/* If the task has run meanwhile, the kernel kept the real end from BPF. */
static __always_inline void end_wait(struct task_struct *task, __u64 now_ns)
{
	struct wait *wait = is_idle(task) ? NULL : bpf_task_storage_get(&waits, task, NULL, 0);

	if (!wait || !wait->since_ns)
		return;

	__u64 since_ns = __sync_lock_test_and_set(&wait->since_ns, 0);
	__u64 end_ns = now_ns - (task->se.sum_exec_runtime - wait->runtime_ns);
	/* The run time is on the scheduler's clock, so a short wait can come out below 0. */
	__s64 length_ns = end_ns - wait->began_ns;

	if (since_ns && account(task, wait, since_ns, end_ns))
		count_wait(cgroup_id_of(task), length_ns > 0 ? length_ns : 0);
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
	struct holder holder;

	if (!history)
		return;
	find_holder(&holder, prev);
	if (history->task && history->task != (__u64)prev)
		__sync_fetch_and_add(&losses[WAIT_SWITCH_MISSED], 1);
	if (!is_same_holder(&turn_before(history, 1)->holder, &holder))
		history->nr_turns++;
	*turn_before(history, 1) = (struct turn){ holder, now_ns };
	history->task = (__u64)next;
	find_holder(&history->holder, next);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(wait_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	__u64 now_ns = time_of_switch(prev);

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
		begin_wait(task, time_of_wakeup(task));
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

	if (!split_wait(task, now_ns) && is_runnable(task))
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
		find_holder(&history->holder, bpf_get_current_task_btf());
	return 0;
}
