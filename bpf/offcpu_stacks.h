/*
 * From a thread's stacks to their ids; see offcpu.h.
 *
 * A user stack without frame pointers has to be unwound by the loader, from a copy. But threads
 * sleep in few places, so the loader answers with a shape, and no further copy of that stack is
 * needed. Until the shape is there, copies are rationed. A sleep that gets none is "thinned".
 */
#pragma once

#include "bpf/offcpu.h"
#include "bpf/pids.h"
#include "bpf/selection.h"

#define COPY_INTERVAL_NS 500000 /* for each thread, on average */
#define COPY_BURST 64
#define WAKER_MEMOS 256

const volatile bool unwinds = false; /* or else user stacks follow frame pointers */

/*
 * Stands in a copy for a page that is not in memory, such as the unused part of a large buffer.
 * Zeros would not do: a return address of 0 ends a stack as if it were whole.
 */
const __u8 absent_page[COPY_PAGE_SIZE] = { [0 ... COPY_PAGE_SIZE - 1] = 0xff };

generation_t generation;
__u64 losses[NR_SLEEP_LOSSES];
__u64 has_thinned; /* the loader clears it, and runs read_sleepers() */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} messages SEC(".maps");

/* By id, the last generation in which a chain was sent. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, generation_t);
} sent_chains SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct shape_key);
	__type(value, struct shape);
} shapes SEC(".maps");

/* The ids of copies that the loader could not unwind in time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u8);
} failed_copies SEC(".maps");

/* A waker's kernel stack, and a hash of what led to it. */
struct memo {
	__u64 question, answer;
};

struct workspace {
	struct chain_message chain;
	struct copy_message copy;
	__u64 nr_copies;
	__u64 sp, fp, link_register; /* of the thread in `copy` */
	__u64 nr_bytes; /* that are in `copy` */
	struct memo waker_memos[WAKER_MEMOS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs___x86 {
	unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip;
};

struct pt_regs___arm64 {
	__u64 regs[31], sp, pc;
};

#pragma clang attribute pop

static __always_inline __u32 workspace_of_hooks(void)
{
	return WORKSPACE_OF_CPU_0 + bpf_get_smp_processor_id();
}

static __always_inline struct workspace *workspace_at(__u32 index)
{
	return bpf_map_lookup_elem(&workspaces, &index);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/*
 * Takes `size` bytes of frames from the workspace's chain. Functions with loops are not static,
 * so that each is verified once rather than for each caller.
 */
__noinline __u64 identify_chain(__u32 index, __u64 size)
{
	struct workspace *workspace = workspace_at(index);
	generation_t current = generation;
	__u64 id = 0;

	if (!workspace || !size)
		return 0;
	barrier_var(size); /* older verifiers cannot follow the two tests once they are merged */
	if (size > sizeof(workspace->chain.frames)) /* an error */
		return 0;
	for (__u32 i = 0; i < MAX_CHAIN && i < size / sizeof(__u64); i++)
		id = mix(id, workspace->chain.frames[i]);
	id = id >> 2 | STACK_OF_CHAIN;

	const generation_t *sent = bpf_map_lookup_elem(&sent_chains, &id);

	if (sent && *sent == current)
		return id;
	workspace->chain.kind = MESSAGE_CHAIN;
	workspace->chain.id = id;
	if (bpf_ringbuf_output(&messages, &workspace->chain,
			       offsetof(struct chain_message, frames) + size, BPF_RB_NO_WAKEUP)) {
		__sync_fetch_and_add(&losses[SLEEP_STACK_NOT_SENT], 1);
		return 0;
	}
	bpf_map_update_elem(&sent_chains, &id, &current, BPF_ANY);
	return id;
}

/* The innermost frames at the switch, for a sleep that cannot be interrupted. Otherwise zeros. */
struct switch_frames {
	__u64 frames[12];
};

/* The frame that `caller` called, or 0. */
static __always_inline __u64 callee_of(const struct switch_frames *at_switch, __u64 caller)
{
	for (__u32 i = 1; i < sizeof(*at_switch) / sizeof(__u64); i++)
		if (at_switch->frames[i] == caller)
			return at_switch->frames[i - 1];
	return 0;
}

/*
 * Seen from outside, a sleeper's stack has neither the scheduler's frames nor our own. But
 * mutex_lock(), down_read() and io_schedule() count as the scheduler's too, and only they tell what
 * the sleep is for. So the outermost of the missing frames is put back.
 */
static __always_inline __u64 kernel_stack_of(__u32 index, struct task_struct *sleeper,
					     const struct switch_frames *at_switch)
{
	struct workspace *workspace = workspace_at(index);

	if (!workspace)
		return 0;

	__u64 *frames = workspace->chain.frames;
	const __u32 room = sizeof(workspace->chain.frames);

	if (at_switch->frames[0]) {
		long size = bpf_get_task_stack(sleeper, frames + 1, room - sizeof(*frames), 0);

		frames[0] = size > 0 ? callee_of(at_switch, frames[1]) : 0;
		if (frames[0])
			return identify_chain(index, size + sizeof(*frames));
	}
	return identify_chain(index, bpf_get_task_stack(sleeper, frames, room, 0));
}

/* `flags` are those of bpf_get_stack(). */
static __always_inline __u64 current_chain(void *context, struct workspace *workspace, __u64 flags)
{
	return identify_chain(workspace_of_hooks(),
			      bpf_get_stack(context, workspace->chain.frames,
					    sizeof(workspace->chain.frames), flags));
}

/* Takes only the registers that shapes need. */
static __always_inline void take_position(struct workspace *workspace, struct task_struct *task)
{
	const struct pt_regs___x86 *x86 = (const void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (const void *)x86;

	if (bpf_core_field_exists(x86->r15)) {
		workspace->copy.ip = x86->ip;
		workspace->sp = x86->sp;
		workspace->fp = x86->bp;
	} else if (bpf_core_field_exists(arm64->pc)) {
		workspace->copy.ip = arm64->pc;
		workspace->sp = arm64->sp;
		workspace->fp = arm64->regs[29];
		workspace->link_register = arm64->regs[30];
	}
	workspace->nr_bytes = 0;
}

static __always_inline void take_registers(struct copy_message *copy, struct task_struct *task)
{
	const struct pt_regs___x86 *x86 = (const void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (const void *)x86;

	if (bpf_core_field_exists(x86->r15)) {
		const __u64 values[] = { x86->ax,  x86->dx,  x86->cx,  x86->bx, x86->si,  x86->di,
					 x86->bp,  x86->sp,  x86->r8,  x86->r9, x86->r10, x86->r11,
					 x86->r12, x86->r13, x86->r14, x86->r15 };

		__builtin_memcpy(copy->registers, values, sizeof(values));
		copy->nr_registers = sizeof(values) / sizeof(*values);
	} else if (bpf_core_field_exists(arm64->pc)) {
		/* The stack pointer follows the others, as it does in DWARF's numbering. */
		bpf_probe_read_kernel(copy->registers, sizeof(copy->registers), arm64->regs);
		copy->nr_registers = NR_SAVED_REGISTERS;
	}
}

static __always_inline bool registers_match(const struct shape *shape,
					    const struct workspace *workspace)
{
	return (!shape->pid || shape->pid == workspace->copy.pid) &&
	       (!shape->link_register ||
		shape->link_register == (workspace->link_register & SLOT_VALUE_MASK)) &&
	       (shape->frame_pointer == ANY_FRAME_POINTER ||
		shape->frame_pointer == workspace->fp - workspace->sp);
}

static __always_inline __u64 offset_of_slot(__u64 slot)
{
	return slot >> SLOT_VALUE_BITS & (COPY_SIZE - sizeof(__u64));
}

static __always_inline bool slot_matches(__u64 slot, __u64 word, __u64 sp)
{
	__u64 base = sp * (slot >> SLOT_VALUE_BITS & 1); /* see SLOT_IS_RELATIVE */

	return !((word - base - slot) & SLOT_VALUE_MASK);
}

/* For slots that lie far apart, perhaps with absent pages between them. */
static __always_inline bool each_slot_matches(const struct shape *shape, __u64 sp)
{
	for (__u32 i = 0; i < MAX_SLOTS && i < shape->nr_slots; i++) {
		__u64 slot = shape->slots[i], word;

		if (bpf_probe_read_user(&word, sizeof(word), (void *)(sp + offset_of_slot(slot))) ||
		    !slot_matches(slot, word, sp))
			return false;
	}
	return true;
}

#define NO_MORE_SHAPES STACK_THINNED

/* The id of one of the current place's shapes if the stack has that shape, else 0. */
__noinline __u64 try_shape(__u32 way)
{
	struct workspace *workspace = workspace_at(workspace_of_hooks());

	if (!workspace)
		return NO_MORE_SHAPES;

	__u64 sp = workspace->sp;
	struct shape_key key = { workspace->copy.ip, sp & DEPTH_MASK, way };
	const struct shape *shape = bpf_map_lookup_elem(&shapes, &key);

	if (!shape)
		return NO_MORE_SHAPES;

	__u64 size = shape->size;

	if (size > COPY_SIZE || !registers_match(shape, workspace))
		return 0;
	if (!size)
		return each_slot_matches(shape, sp) ? shape->id : 0;
	/* One read of some kilobytes is faster than one for each slot. */
	if (size > workspace->nr_bytes) {
		workspace->nr_bytes = 0;
		if (bpf_probe_read_user(workspace->copy.bytes, size, (const void *)sp))
			return 0;
		workspace->nr_bytes = size;
	}
	for (__u32 i = 0; i < MAX_SLOTS && i < shape->nr_slots; i++) {
		__u64 slot = shape->slots[i];
		const __u64 *word = (const __u64 *)&workspace->copy.bytes[offset_of_slot(slot)];

		if (!slot_matches(slot, *word, sp))
			return 0;
	}
	return shape->id;
}

/* Copies leave half of the ring to sleeps, so that depth is lost before time is. */
static __always_inline bool ring_is_below(__u64 quarters)
{
	return 4 * bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) <
	       quarters * bpf_ringbuf_query(&messages, BPF_RB_RING_SIZE);
}

/* A token bucket for each thread. `due_ns` is when it will be full again. */
static __always_inline bool may_copy(__u64 *due_ns, __u64 now_ns)
{
	if (*due_ns > now_ns + COPY_BURST * COPY_INTERVAL_NS || !ring_is_below(2))
		return false;
	*due_ns = (*due_ns > now_ns ? *due_ns : now_ns) + COPY_INTERVAL_NS;
	return true;
}

/* Stacks are read page by page, since nothing says where they end. 0 once the copy is full. */
static __always_inline __u64 rest_of_page(__u64 sp, __u64 done)
{
	return done > COPY_SIZE - COPY_PAGE_SIZE ? 0 :
						   COPY_PAGE_SIZE - (sp + done) % COPY_PAGE_SIZE;
}

/* A hook cannot bring pages in, so it skips the absent ones. */
__noinline int read_current_stack(void)
{
	struct workspace *workspace = workspace_at(workspace_of_hooks());

	if (!workspace)
		return 0;
	workspace->nr_bytes = 0;
	for (__u64 page = 0, done = 0, size; page < COPY_SIZE / COPY_PAGE_SIZE;
	     page++, done += size) {
		size = rest_of_page(workspace->sp, done);
		if (!size)
			break;
		if (bpf_probe_read_user(&workspace->copy.bytes[done], size,
					(void *)(workspace->sp + done)))
			bpf_probe_read_kernel(&workspace->copy.bytes[done], size, absent_page);
		else
			workspace->nr_bytes = done + size;
	}
	return 0;
}

/* This may sleep. */
static __always_inline void read_stack_of(struct workspace *workspace, struct task_struct *task)
{
	workspace->nr_bytes = 0;
	for (__u64 page = 0; page < COPY_SIZE / COPY_PAGE_SIZE; page++) {
		__u64 done = workspace->nr_bytes, size = rest_of_page(workspace->sp, done);

		if (!size || bpf_copy_from_user_task(&workspace->copy.bytes[done], size,
						     (void *)(workspace->sp + done), task, 0))
			break;
		workspace->nr_bytes = done + size;
	}
}

/* Sends the bytes and frames that the workspace has. Returns the id, or 0. */
static __noinline __u64 send_copy(struct workspace *workspace, __u32 index,
				  struct task_struct *task, __u64 now_ns)
{
	struct copy_message *copy = &workspace->copy;
	__u64 size = workspace->nr_bytes;

	copy->kind = MESSAGE_COPY;
	copy->id = STACK_OF_COPY | ++workspace->nr_copies << 16 | index;
	copy->time_ns = now_ns;
	copy->pid = pid_of(task);
	copy->tid = tid_of(task);
	copy->cgroup_id = cgroup_id_of(task);
	take_registers(copy, task);
	if (size > COPY_SIZE ||
	    bpf_ringbuf_output(&messages, copy, offsetof(struct copy_message, bytes) + size,
			       BPF_RB_NO_WAKEUP))
		return 0;
	return copy->id;
}

__noinline __u64 find_shape(void)
{
	for (__u32 way = 0; way < SHAPES_PER_PLACE; way++) {
		__u64 id = try_shape(way);

		if (id)
			return id == NO_MORE_SHAPES ? 0 : id;
	}
	return 0;
}

static __noinline __u64 current_user_stack(void *context, __u32 pid, __u64 *copy_due_ns)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u32 index = workspace_of_hooks();
	struct workspace *workspace = workspace_at(index);

	if (!workspace || !current->mm || current->flags & (PF_KTHREAD | PF_IO_WORKER))
		return 0;
	if (!unwinds)
		return current_chain(context, workspace, BPF_F_USER_STACK);
	take_position(workspace, current);
	workspace->copy.pid = pid;

	__u64 id = find_shape();

	if (id)
		return id;

	__u64 now_ns = bpf_ktime_get_ns();

	if (may_copy(copy_due_ns, now_ns)) {
		long size = bpf_get_stack(context, workspace->copy.frames,
					  sizeof(workspace->copy.frames), BPF_F_USER_STACK);

		workspace->copy.nr_frames = size > 0 ? size / sizeof(__u64) : 0;
		read_current_stack();
		id = send_copy(workspace, index, current, now_ns);
	}
	if (id)
		return id;
	has_thinned = true;
	return STACK_THINNED | workspace->copy.ip;
}
