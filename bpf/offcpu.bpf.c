/*
 * Time that threads spend blocked: from the switch that takes one off its CPU to its wake-up.
 *
 *	sched_switch	the sleeper's memory is at hand: its user stack
 *	sched_waking	in the waker's context: who that is, and its stacks
 *	sched_wakeup	perhaps on another CPU: the sleeper's kernel stack, and the length
 *
 * The first two can come in either order, since a thread may be woken on its way off the CPU.
 * Short sleeps are summed in a map. Others, and the pieces of long ones, are messages.
 */
#include "bpf/offcpu.h"
#include "bpf/event_time.h"
#include "bpf/offcpu_stacks.h"
#include "bpf/offcpu_wakers.h"
#include "bpf/python_walk.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define WORTH_READING_NS 10000000 /* read_sleepers() passes over younger sleeps */
#define OWN_FRAMES 2 /* on a hook's kernel stack: this program, and the function that runs it */

const volatile __u64 threshold_ns = 0;
const volatile bool by_process = false; /* only those in `processes`, and their offspring */
const volatile bool with_python = false;

/* cut_sleeps() cuts at boundary_ns the sleeps that began no later than latest_begin_ns. */
__u64 boundary_ns, latest_begin_ns;

struct waker {
	struct task_ids ids;
	struct task_stacks stacks;
	char comm[COMM_SIZE];
};

struct sleep {
	__u64 since_ns; /* 0 while awake. Whoever exchanges it owns the time up to then. */
	__u64 began_ns; /* earlier than since_ns once a piece has been cut off */
	__u64 runtime_ns;
	struct task_ids ids;
	__u32 cpu, began_before;
	__u64 user_stack, runtime_stack;
	__u64 late_stack, late_began_ns; /* from read_sleepers(), for the sleep that began then */
	__u64 copy_due_ns;
	struct waker waker;
	struct switch_frames at_switch;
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

static __always_inline struct sleep *sleep_of(struct task_struct *task)
{
	return bpf_task_storage_get(&sleeps, task, NULL, 0);
}

/* Only selected threads have storage, and follow_fork() hands it down. */
static __always_inline bool process_is_selected(struct task_struct *task)
{
	if (!by_process || sleep_of(task))
		return true;

	__u64 pid = pid_of(task);

	return bpf_map_lookup_elem(&processes, &pid);
}

static __noinline bool is_selected(struct task_struct *task)
{
	return process_is_selected(task) && cgroup_is_selected(task);
}

static __always_inline struct task_ids ids_of(const struct task_struct *task)
{
	return (struct task_ids){ pid_of(task), tid_of(task), cgroup_id_of(task) };
}

static __always_inline struct sleep *give_storage(struct task_struct *task)
{
	struct sleep *sleep =
		bpf_task_storage_get(&sleeps, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!sleep)
		__sync_fetch_and_add(&losses[SLEEP_NOT_STORED], 1);
	return sleep;
}

/*
 * Kernel threads are left out: they sleep whenever they have no work. `sleep` is the task's
 * storage, or NULL if it has none yet.
 */
static __always_inline struct sleep *prepare_sleep(struct task_struct *task, struct sleep *sleep)
{
	if (task->flags & PF_KTHREAD || task->__state & (TASK_DEAD | TASK_NEW) ||
	    !cpu_is_selected(task->wake_cpu) || !is_selected(task))
		return NULL;
	sleep = sleep ?: give_storage(task);
	if (!sleep)
		return NULL;
	sleep->runtime_ns = task->se.sum_exec_runtime;
	sleep->ids = ids_of(task);
	sleep->cpu = task->wake_cpu;
	return sleep;
}

static __always_inline __u64 user_stack_of(const struct sleep *sleep)
{
	return sleep->late_began_ns == sleep->began_ns ? sleep->late_stack : sleep->user_stack;
}

static __always_inline void describe(struct sleep_message *message, const struct task_struct *task,
				     const struct sleep *sleep, __u64 since_ns, __u64 end_ns)
{
	message->kind = MESSAGE_SLEEP;
	message->key.sleeper = sleep->ids;
	message->key.stacks.user = user_stack_of(sleep);
	message->key.stacks.runtime = sleep->runtime_stack;
	message->sum.length_ns = end_ns - since_ns;
	message->sum.max_ns = end_ns - sleep->began_ns;
	message->sum.start_ns = since_ns;
	message->sum.end_ns = end_ns;
	message->sum.thread_pointer = thread_pointer_of(task);
	message->sum.cpu = sleep->cpu;
	message->sum.is_continued = since_ns != sleep->began_ns;
	message->sum.count = !message->sum.is_continued;
	message->sum.began_before = sleep->began_before;
}

/*
 * False if the map is full, which costs only the summing. A thread has one sleep at a time, so no
 * two CPUs add to one sum at once. Only threads outside cgrec's pid namespace share a tid.
 */
static __always_inline bool add_to_sum(struct sleep_message *message)
{
	const struct sleep_sum *one = &message->sum;

	message->key.generation = generation;

	struct sleep_sum *sum = bpf_map_lookup_elem(&sums, &message->key);

	if (!sum)
		return !bpf_map_update_elem(&sums, &message->key, one, BPF_NOEXIST);
	__sync_fetch_and_add(&sum->length_ns, one->length_ns);
	sum->count++;
	sum->end_ns = one->end_ns;
	if (one->max_ns > sum->max_ns)
		sum->max_ns = one->max_ns;
	return true;
}

static __noinline void end_sleep(struct task_struct *task, struct sleep *sleep, __u64 end_ns,
				 bool has_run)
{
	__u64 since_ns = __sync_lock_test_and_set(&sleep->since_ns, 0);
	__u64 awake_ns = has_run ? task->se.sum_exec_runtime - sleep->runtime_ns : 0;
	struct sleep_message message = {};

	if (!generation || !since_ns || end_ns <= since_ns + awake_ns)
		return;
	describe(&message, task, sleep, since_ns, end_ns - awake_ns);
	message.sum.end_ns = end_ns;
	if (!has_run)
		message.key.stacks.kernel =
			kernel_stack_of(workspace_of_hooks(), task, &sleep->at_switch);
	if (!has_run && sleep->waker.ids.cgroup_id) {
		message.key.waker = sleep->waker.ids;
		message.key.waker_stacks = sleep->waker.stacks;
		__builtin_memcpy(message.sum.waker_comm, sleep->waker.comm,
				 sizeof(sleep->waker.comm));
	}
	sleep->waker.ids.cgroup_id = 0;

	bool is_plain = !message.sum.is_continued && !message.sum.began_before;

	if (is_plain && message.sum.length_ns < threshold_ns && add_to_sum(&message))
		return;
	if (bpf_ringbuf_output(&messages, &message, sizeof(message), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&losses[SLEEP_NOT_SENT], 1);
}

/* This finds a sleep only if the kernel kept its wake-up from BPF. */
static __always_inline void end_unseen_sleep(struct task_struct *task, struct sleep *sleep,
					     __u64 now_ns, bool has_run)
{
	if (!sleep || !sleep->since_ns)
		return;
	__sync_fetch_and_add(&losses[SLEEP_END_NOT_SEEN], 1);
	end_sleep(task, sleep, now_ns, has_run);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sleep_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	__u64 now_ns = time_of_switch(prev);
	struct sleep *sleep = is_idle(prev) ? NULL : sleep_of(prev);

	end_unseen_sleep(prev, sleep, now_ns, true);
	end_unseen_sleep(next, is_idle(next) ? NULL : sleep_of(next), now_ns, false);
	if (!generation || stays_runnable(prev, preempted))
		return 0;
	sleep = prepare_sleep(prev, sleep);
	if (!sleep)
		return 0;
	sleep->user_stack = current_user_stack(ctx, sleep->ids.pid, &sleep->copy_due_ns);
	sleep->runtime_stack = with_python ? python_sleep_stack() : 0;
	sleep->at_switch.frames[0] = 0;
	if (prev->__state & TASK_UNINTERRUPTIBLE)
		bpf_get_stack(ctx, &sleep->at_switch, sizeof(sleep->at_switch), OWN_FRAMES);
	sleep->began_before = false;
	sleep->since_ns = sleep->began_ns = now_ns;
	return 0;
}

static __always_inline bool is_identified(__u64 stack)
{
	return stack && (stack & STACK_KIND_MASK) != STACK_THINNED;
}

/*
 * Walking the kernel's stack is the most expensive step. The same call that wakes the same sleep
 * takes the same path through the kernel, so that path is walked once for each generation and CPU.
 */
static __always_inline __u64 kernel_stack_of_waker(void *context, const struct sleep *sleep)
{
	struct workspace *workspace = workspace_at(workspace_of_hooks());
	__u64 user_stack = sleep->waker.stacks.user;
	__u64 place = mix(mix(sleep->ids.pid, sleep->user_stack), sleep->runtime_stack);
	__u64 question = mix(mix(mix(place, generation), user_stack), sleep->waker.stacks.runtime);

	if (!workspace)
		return 0;
	if (!is_identified(user_stack) || !is_identified(sleep->user_stack) || !sleep->since_ns)
		return current_chain(context, workspace, OWN_FRAMES);

	struct memo *memo = &workspace->waker_memos[question % WAKER_MEMOS];

	if (memo->question != question || !memo->answer)
		*memo = (struct memo){ question, current_chain(context, workspace, OWN_FRAMES) };
	return memo->answer;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(sleep_waking, struct task_struct *task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct sleep *sleep = generation && task->pid != current->pid ? sleep_of(task) : NULL;

	if (!sleep)
		return 0;

	struct waker *waker = &sleep->waker;

	waker->ids.cgroup_id = 0;
	if (!is_the_waker(current))
		return 0;
	waker->ids = ids_of(current);
	bpf_get_current_comm(waker->comm, sizeof(waker->comm));
	waker->stacks = (struct task_stacks){};
	/* We read the memory only of those that the user asked about. */
	if (is_selected(current)) {
		waker->stacks.user = current_user_stack(ctx, waker->ids.pid, &sleep->copy_due_ns);
		waker->stacks.runtime = with_python ? python_sleep_stack() : 0;
	}
	waker->stacks.kernel = kernel_stack_of_waker(ctx, sleep);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(sleep_wakeup, struct task_struct *task)
{
	struct sleep *sleep = sleep_of(task);

	if (!sleep)
		return 0;
	if (sleep->since_ns)
		end_sleep(task, sleep, time_of_wakeup(task), is_on_cpu(task));
	sleep->waker.ids.cgroup_id = 0;
	return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(follow_fork, struct task_struct *child)
{
	if (process_is_selected(bpf_get_current_task_btf()))
		give_storage(child);
	return 0;
}

static __always_inline bool is_asleep(const struct task_struct *task)
{
	return task->__state != TASK_RUNNING && !is_on_cpu(task) && !is_runnable(task);
}

/* For a thread that slept before the recording began, or before it was moved into the selection. */
static __always_inline void adopt_sleeper(struct task_struct *task, struct sleep *sleep)
{
	sleep = is_asleep(task) ? prepare_sleep(task, sleep) : NULL;
	if (!sleep || sleep->since_ns)
		return;
	sleep->user_stack = sleep->runtime_stack = sleep->at_switch.frames[0] = 0;
	sleep->began_before = has_thinned = true;
	sleep->began_ns = boundary_ns;
	__sync_val_compare_and_swap(&sleep->since_ns, 0, boundary_ns);
}

/* Run at the start and at the end of each interval, to report the sleeps so far. */
SEC("iter/task")
int cut_sleeps(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	struct sleep *sleep = sleep_of(task);
	__u64 since_ns = sleep ? sleep->since_ns : 0, end_ns = boundary_ns;
	struct sleep_message message = {};

	if (!sleep || !since_ns) {
		adopt_sleeper(task, sleep);
		return 0;
	}
	if (sleep->began_ns > latest_begin_ns || since_ns >= end_ns || !is_asleep(task))
		return 0;
	describe(&message, task, sleep, since_ns, end_ns);
	message.key.stacks.kernel = kernel_stack_of(WORKSPACE_OF_CUTTER, task, &sleep->at_switch);

	__u64 next_ns = cgroup_is_selected(task) ? end_ns : 0;

	message.sum.goes_on = next_ns;
	if (__sync_val_compare_and_swap(&sleep->since_ns, since_ns, next_ns) != since_ns)
		return 0;
	/* When its buffer is full, the kernel shows us this task again. */
	if (bpf_seq_write(context->meta->seq, &message, sizeof(message)))
		__sync_val_compare_and_swap(&sleep->since_ns, next_ns, since_ns);
	else
		sleep->ids.cgroup_id = cgroup_id_of(task); /* it may have been moved in its sleep */
	return 0;
}

/*
 * Copies the stacks of sleepers that have none, a thinned one, or one that was not unwound. It can
 * block on their memory, so the loader runs it on a thread of its own.
 */
SEC("iter.s/task")
int read_sleepers(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct sleep *sleep = task ? sleep_of(task) : NULL;
	struct workspace *workspace = workspace_at(WORKSPACE_OF_READER);

	if (!task || !sleep || !workspace || !sleep->since_ns || task->flags & PF_IO_WORKER)
		return 0;

	__u64 began_ns = sleep->began_ns, now_ns = bpf_ktime_get_ns();
	__u64 stack = user_stack_of(sleep);

	if (is_identified(stack) && !bpf_map_lookup_elem(&failed_copies, &stack))
		return 0;
	if ((!sleep->began_before && now_ns - began_ns < WORTH_READING_NS) || !ring_is_below(1)) {
		has_thinned = true;
		return 0;
	}
	take_position(workspace, task);
	read_stack_of(workspace, task);

	__u64 id =
		workspace->nr_bytes ? send_copy(workspace, WORKSPACE_OF_READER, task, now_ns) : 0;

	/* The copy holds only if the thread has not run meanwhile. */
	if (id && sleep->since_ns && sleep->began_ns == began_ns && is_asleep(task)) {
		sleep->late_stack = id;
		__sync_lock_test_and_set(&sleep->late_began_ns, began_ns);
	}
	return 0;
}

/* The loader runs this on each CPU, to know that the hooks have seen a new generation. */
SEC("raw_tp")
int sleep_barrier(void *context)
{
	return 0;
}
