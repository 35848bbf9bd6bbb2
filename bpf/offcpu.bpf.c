/*
 * Time that threads spend blocked: from the switch that takes one off its CPU to its wake-up.
 *
 * The user stack is taken at the switch, when the thread's memory is at hand. The kernel stack is
 * taken at the wake-up, from outside, which leaves out the scheduler's frames and our own.
 */
#include "bpf/offcpu.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u64 threshold_ns = 0;
const volatile bool by_process = false; /* only those in `processes`, and their offspring */

generation_t generation;
__u64 boundary_ns; /* the start or end of a file, for the iterators */
__u64 losses[NR_SLEEP_LOSSES];

/* Pids are those of cgrec's namespace, as in the kernel's own records. */
__u64 pid_namespace;
__u32 pid_level;

struct sleep {
	__u64 since_ns; /* 0 while awake. Whoever exchanges it owns the time up to then. */
	__u64 runtime_ns;
	__u64 cgroup_id;
	__u32 cpu, nr_frames;
	__u64 frames[MAX_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct sleep);
} sleeps SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct sleep_key);
	__type(value, struct sleep_sum);
} sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, __u8);
} processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} output SEC(".maps");

/* The iterator has a draft of its own, since the hooks may interrupt it. */
enum draft { DRAFT_OF_HOOKS, DRAFT_OF_ITERATOR, NR_DRAFTS };

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_DRAFTS);
	__type(key, __u32);
	__type(value, struct sleep_message);
} drafts SEC(".maps");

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

/* Only selected threads have storage, and follow_fork() hands it down. */
static __always_inline bool process_is_selected(struct task_struct *task)
{
	if (!by_process || bpf_task_storage_get(&sleeps, task, NULL, 0))
		return true;

	__u64 pid = tid_of(task->group_leader);

	return bpf_map_lookup_elem(&processes, &pid);
}

static __always_inline struct sleep *give_storage(struct task_struct *task)
{
	struct sleep *sleep =
		bpf_task_storage_get(&sleeps, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!sleep)
		__sync_fetch_and_add(&losses[SLEEP_NOT_STORED], 1);
	return sleep;
}

/* Kernel threads are left out: they sleep whenever they have no work. */
static __always_inline struct sleep *prepare_sleep(struct task_struct *task)
{
	if (task->flags & PF_KTHREAD || task->__state & TASK_DEAD ||
	    !cpu_is_selected(task->wake_cpu) || !process_is_selected(task) ||
	    !cgroup_is_selected(task))
		return NULL;

	struct sleep *sleep = give_storage(task);

	if (!sleep)
		return NULL;
	sleep->runtime_ns = task->se.sum_exec_runtime;
	sleep->cgroup_id = cgroup_id_of(task);
	sleep->cpu = task->wake_cpu;
	return sleep;
}

static __always_inline __u32 frames_in(long size)
{
	return size > 0 ? size / sizeof(__u64) : 0;
}

/* Without `with_kernel_stack`, for a task that has run again since. */
static __noinline struct sleep_message *describe(__u32 draft, struct task_struct *task,
						 const struct sleep *sleep, bool with_kernel_stack)
{
	struct sleep_message *message = bpf_map_lookup_elem(&drafts, &draft);
	__u64 nr_user_frames = sleep->nr_frames;

	if (!message || nr_user_frames > MAX_FRAMES)
		return NULL;
	message->key = (struct sleep_key){ .tid = tid_of(task), .cgroup_id = sleep->cgroup_id };
	message->pid = tid_of(task->group_leader);
	message->cpu = sleep->cpu;
	message->nr_user_frames = nr_user_frames;
	message->nr_kernel_frames = 0;
	bpf_probe_read_kernel(message->frames, nr_user_frames * sizeof(__u64), sleep->frames);
	if (with_kernel_stack)
		message->nr_kernel_frames = frames_in(bpf_get_task_stack(
			task, &message->frames[nr_user_frames], MAX_FRAMES * sizeof(__u64), 0));
	return message;
}

static __always_inline __u64 nr_frames_of(const struct sleep_message *message)
{
	__u64 count = (__u64)message->nr_user_frames + message->nr_kernel_frames;

	barrier_var(count);
	return count < 2 * MAX_FRAMES ? count : 2 * MAX_FRAMES;
}

static __always_inline __u64 size_of(const struct sleep_message *message)
{
	return SLEEP_HEAD_SIZE + nr_frames_of(message) * sizeof(__u64);
}

/* Not static, so that its loop is verified once rather than for each caller. */
__noinline int hash_stack(void)
{
	__u32 draft = DRAFT_OF_HOOKS;
	struct sleep_message *message = bpf_map_lookup_elem(&drafts, &draft);

	if (!message)
		return 0;

	__u64 hash = message->pid, count = nr_frames_of(message);

	for (__u32 i = 0; i < 2 * MAX_FRAMES && i < count; i++) {
		hash = (hash ^ message->frames[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	message->key.stack_hash = hash;
	return 0;
}

/* True if the loader has this stack already. A full map costs only the summing. */
static __always_inline bool add_to_sum(struct sleep_message *message)
{
	hash_stack();
	message->key.generation = generation;

	struct sleep_sum *sum = bpf_map_lookup_elem(&sums, &message->key);

	if (sum) {
		__sync_fetch_and_add(&sum->length_ns, message->sum.length_ns);
		sum->end_ns = message->sum.end_ns;
		return true;
	}
	if (bpf_map_update_elem(&sums, &message->key, &message->sum, BPF_NOEXIST))
		message->key.generation = 0;
	return false;
}

static __noinline void end_sleep(void *context, struct task_struct *task, bool has_run)
{
	struct sleep *sleep = bpf_task_storage_get(&sleeps, task, NULL, 0);

	if (!sleep || !sleep->since_ns)
		return;

	__u64 since_ns = __sync_lock_test_and_set(&sleep->since_ns, 0);
	__u64 end_ns = bpf_ktime_get_ns();
	__u64 awake_ns = has_run ? task->se.sum_exec_runtime - sleep->runtime_ns : 0;

	if (!generation || !since_ns || end_ns <= since_ns + awake_ns)
		return;

	struct sleep_message *message = describe(DRAFT_OF_HOOKS, task, sleep, !has_run);

	if (!message)
		return;
	message->sum = (struct sleep_sum){ end_ns - awake_ns - since_ns, end_ns };
	if (message->sum.length_ns < threshold_ns && add_to_sum(message))
		return;
	if (bpf_perf_event_output(context, &output, BPF_F_CURRENT_CPU, message, size_of(message))) {
		__sync_fetch_and_add(&losses[SLEEP_NOT_SENT], 1);
		bpf_map_delete_elem(&sums, &message->key);
	}
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(sleep_wakeup, struct task_struct *task)
{
	end_sleep(ctx, task, is_on_cpu(task));
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sleep_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	/* These find a sleep only if the kernel kept its wake-up from BPF. */
	end_sleep(ctx, prev, true);
	end_sleep(ctx, next, false);

	if (!generation || stays_runnable(prev, preempted))
		return 0;

	struct sleep *sleep = prepare_sleep(prev);

	if (sleep) {
		sleep->nr_frames = frames_in(
			bpf_get_stack(ctx, sleep->frames, sizeof(sleep->frames), BPF_F_USER_STACK));
		sleep->since_ns = bpf_ktime_get_ns();
	}
	return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(follow_fork, struct task_struct *child)
{
	if (process_is_selected(bpf_get_current_task_btf()))
		give_storage(child);
	return 0;
}

/* Run at the start, for the threads that are asleep already. */
SEC("iter/task")
int find_sleepers(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->__state == TASK_RUNNING || is_on_cpu(task))
		return 0;

	struct sleep *sleep = prepare_sleep(task);

	if (sleep)
		__sync_val_compare_and_swap(&sleep->since_ns, 0, boundary_ns);
	return 0;
}

/* Run at the end of each file, to report the sleeps so far. */
SEC("iter/task")
int cut_sleeps(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct sleep *sleep = task ? bpf_task_storage_get(&sleeps, task, NULL, 0) : NULL;
	__u64 since_ns = sleep ? sleep->since_ns : 0, end_ns = boundary_ns;

	if (!task || !sleep || !since_ns || since_ns >= end_ns)
		return 0;

	struct sleep_message *message = describe(DRAFT_OF_ITERATOR, task, sleep, true);

	if (!message || __sync_val_compare_and_swap(&sleep->since_ns, since_ns, end_ns) != since_ns)
		return 0;
	message->sum = (struct sleep_sum){ end_ns - since_ns, end_ns };
	/* When its buffer is full, the kernel shows us this task again. */
	if (bpf_seq_write(context->meta->seq, message, size_of(message)))
		__sync_val_compare_and_swap(&sleep->since_ns, end_ns, since_ns);
	return 0;
}

/* The loader runs this in its own context. */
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

/* The loader runs this on each CPU, to know that the hooks have seen a new generation. */
SEC("raw_tp")
int sleep_barrier(void *context)
{
	return 0;
}
