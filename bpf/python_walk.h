/*
 * Walks the CPython frames of the current thread. They are on the heap and change all the time, so
 * only BPF can see them as they are at a sample or a switch.
 *
 * An object that includes this gets its maps from runtimes_share_maps().
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/pids.h"
#include "bpf/python_frames.h"

enum { MAX_PYTHON_PROGRAMS = 2048 };

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_PYTHON_PROGRAMS);
	__type(key, struct python_key);
	__type(value, struct python_program);
} python_programs SEC(".maps");

/* A sample may interrupt the walk of a thread that is going to sleep. */
enum python_walker { WALKER_OF_SAMPLES, WALKER_OF_SLEEPS, NR_PYTHON_WALKERS };

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_PYTHON_WALKERS);
	__type(key, __u32);
	__type(value, struct python_walk);
} python_walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_memory);
} python_memory SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} python_ring SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct___python {
	unsigned long start_code, end_code, start_data, end_data, start_stack;
};

struct thread_struct___python {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value; /* arm64 */
	} uw;
};

struct task_struct___python {
	struct mm_struct___python *mm;
	struct thread_struct___python thread;
};

#pragma clang attribute pop

static __always_inline struct python_memory *python_shared(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&python_memory, &zero);
}

static __always_inline bool python_send(void *message, __u64 size)
{
	struct python_memory *memory;

	if (bpf_ringbuf_output(&python_ring, message, size, BPF_RB_NO_WAKEUP) == 0)
		return true;
	memory = python_shared();
	if (memory)
		__sync_fetch_and_add(&memory->nr_lost, 1);
	return false;
}

static __always_inline bool python_copy(struct python_walk *walk, void *to, __u64 size,
					__u64 address)
{
	return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

/* This and python_step() are not static, so that they are verified once. */
__noinline int python_identify_code(__u32 walker)
{
	struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &walker);
	struct python_memory *memory = python_shared();

	if (!walk || !memory || !python_fingerprint_code(walk))
		return 0;

	__u64 *sent = &memory->sent[walk->last_fingerprint % PYTHON_SLOTS];

	if (*sent == walk->last_fingerprint)
		return 1;

	__u64 size =
		at_most(python_describe_code(walk), sizeof(walk->code) + sizeof(walk->code_texts));

	if (size && python_send(&walk->code, size))
		*sent = walk->last_fingerprint;
	return size > 0;
}

static __always_inline bool python_meet_code(struct python_walk *walk)
{
	return python_identify_code(walk->walker);
}

__noinline int python_step(__u32 walker)
{
	struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &walker);

	return walk && python_take_frame(walk);
}

static long frame_step(__u32 step, __u32 *walker)
{
	return python_step(*walker) ? 0 : 1;
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *of)
{
	const struct task_struct___python *task = (const void *)of;

	return bpf_core_field_exists(task->thread.fsbase) ? task->thread.fsbase :
							    task->thread.uw.tp_value;
}

/* The innermost frame, if this is the current thread's state. */
static __noinline __u64 frame_of_thread(struct python_walk *walk, __u64 thread)
{
	if (!python_is_thread(python_thread_id(walk, thread), walk->thread_pointer))
		return 0;
	return python_innermost_frame(walk, thread);
}

static long search_step(__u32 step, __u32 *walker)
{
	struct python_walk *walk = bpf_map_lookup_elem(&python_walks, walker);

	if (!walk || !python_next_thread(walk))
		return 1;
	walk->frame = walk->thread ? frame_of_thread(walk, walk->thread) : 0;
	return walk->frame != 0;
}

static __always_inline bool find_frame(struct python_walk *walk, __u32 walker, __u64 tid)
{
	struct python_memory *memory = python_shared();

	if (!memory)
		return false;

	struct python_thread *known = &memory->threads[tid % PYTHON_SLOTS];

	walk->frame = known->tid == tid && known->state ? frame_of_thread(walk, known->state) : 0;
	if (walk->frame)
		return true;
	python_begin_threads(walk);
	bpf_loop(MAX_PYTHON_THREADS, search_step, &walker, 0);
	*known = (struct python_thread){ tid, walk->thread };
	return walk->frame != 0;
}

static __always_inline const struct python_program *
find_program(const struct mm_struct___python *mm)
{
	__u64 base = mm->start_code;
	struct python_key key = { mm->end_code - base, mm->start_data - base, mm->end_data - base,
				  0 };
	const struct python_program *program = bpf_map_lookup_elem(&python_programs, &key);

	key.start_stack = mm->start_stack;
	return program ?: bpf_map_lookup_elem(&python_programs, &key);
}

/* NULL if the current thread runs no Python code. */
static __always_inline struct python_walk *python_walk_stack(__u32 walker)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct mm_struct___python *mm = ((struct task_struct___python *)task)->mm;
	const struct python_program *program = mm ? find_program(mm) : NULL;
	struct python_walk *walk = program ? bpf_map_lookup_elem(&python_walks, &walker) : NULL;

	if (!walk)
		return NULL;
	python_set_program(walk, program, mm->start_code, mm->start_stack);
	python_begin_stack(walk);
	if (walker == WALKER_OF_SAMPLES)
		walk->stack.start_ns = bpf_ktime_get_ns();
	walk->walker = walker;
	walk->stack.cpu = bpf_get_smp_processor_id();
	walk->thread_pointer = thread_pointer_of(task);
	if (!find_frame(walk, walker, task->pid))
		return NULL;
	bpf_loop(MAX_PYTHON_FRAMES, frame_step, &walker, 0);
	if (walk->stack.failed_address)
		walk->stack.pid = pid_of(task);
	return walk;
}

static __always_inline bool python_send_stack(struct python_walk *walk, __u32 type)
{
	__u64 nr_frames = at_most(walk->stack.nr_frames, MAX_PYTHON_FRAMES);

	walk->stack.type = type;
	return python_send(&walk->stack, sizeof(walk->stack) + nr_frames * sizeof(*walk->frames));
}

/*
 * For a thread that is about to sleep: the id of its Python stack, or 0 if it has none. Sleeps
 * come from few places, so each stack is sent only once.
 */
static __always_inline __u64 python_sleep_stack(void)
{
	struct python_walk *walk = python_walk_stack(WALKER_OF_SLEEPS);
	struct python_memory *memory = walk ? python_shared() : NULL;

	if (!walk || !memory)
		return 0;

	__u64 id = python_mix(walk->stack.id, walk->stack.failed_address + walk->stack.outcome) | 1;
	__u64 *sent = &memory->sent[id % PYTHON_SLOTS];

	walk->stack.id = id;
	if (*sent != id && python_send_stack(walk, PYTHON_SLEEP))
		*sent = id;
	return id;
}
