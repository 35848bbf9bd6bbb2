/* Between offcpu.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

enum {
	MAX_CHAIN = 127, /* frames of a stack that the kernel walks */
	COPY_SIZE = 65536, /* at most, from the stack pointer up */
	COPY_PAGE_SIZE = 4096, /* divides the size of a page */
	NR_SAVED_REGISTERS = 32,
};

/*
 * A sleep refers to its stacks by id; 0 is none. The loader has heard what an id means before
 * it meets a sleep with that id. The top two bits say how.
 */
#define STACK_KIND_MASK (3ULL << 62)
#define STACK_OF_COPY (0ULL << 62) /* by a MESSAGE_COPY */
#define STACK_OF_CHAIN (1ULL << 62) /* by a MESSAGE_CHAIN, which is repeated in each generation */
#define STACK_UNWOUND (2ULL << 62) /* the loader made the id itself, and put it in a shape */
#define STACK_THINNED (3ULL << 62) /* the other bits are the ip, and no more is known */

struct task_stacks {
	__u64 kernel, user;
	__u64 runtime; /* the id of its Python frames, or 0 */
};

struct task_ids {
	__u32 pid, tid;
	__u64 cgroup_id;
};

/* The short sleeps of one thread in one place, which one thread ended from one place. */
struct sleep_key {
	generation_t generation;
	__u32 unused;
	struct task_ids sleeper, waker; /* the waker is all zeros if there is none */
	struct task_stacks stacks, waker_stacks;
};

/* The members are those of struct sleep_row. */
struct sleep_sum {
	__u64 length_ns, count, max_ns;
	__u64 start_ns, end_ns; /* of the first sleep, and of the last */
	__u64 thread_pointer; /* by which a language runtime knows the sleeper */
	__u32 cpu;
	__u8 goes_on, is_continued, began_before;
	char waker_comm[COMM_SIZE];
};

enum message_kind { MESSAGE_SLEEP, MESSAGE_CHAIN, MESSAGE_COPY };

/* A sleep that is not summed in the map. */
struct sleep_message {
	__u64 kind;
	struct sleep_key key;
	struct sleep_sum sum;
};

/* It ends after its last frame. */
struct chain_message {
	__u64 kind;
	__u64 id;
	__u64 frames[MAX_CHAIN]; /* innermost first */
};

/* It ends after its last byte. */
struct copy_message {
	__u64 kind;
	__u64 id;
	__u64 time_ns;
	__u32 pid, tid;
	__u64 cgroup_id;
	__u64 ip;
	__u64 registers[NR_SAVED_REGISTERS]; /* by DWARF number */
	__u32 nr_registers, nr_frames;
	__u64 frames[MAX_CHAIN]; /* along the frame pointers */
	__u8 bytes[COPY_SIZE];
};

/*
 * A shape lets BPF recognise a user stack that the loader has unwound before. It lists the words
 * of the stack that decided the unwinder's way. Where they are all the same, so is the stack.
 */
enum {
	MAX_SLOTS = 496, /* Linux 6.1 allocates at most 4 KiB for an entry of a map */
	SHAPES_PER_PLACE = 16,
};

/* Threads' stacks are aligned alike, so all threads of a pool share their shapes. */
#define DEPTH_MASK 4095

struct shape_key {
	__u64 ip;
	__u32 depth; /* the stack pointer & DEPTH_MASK */
	__u32 way; /* counts the shapes of this place from 0 */
};

/* A slot has the word's offset from the stack pointer in its upper bits, and its value below. */
#define SLOT_VALUE_BITS 48
#define SLOT_VALUE_MASK ((1ULL << SLOT_VALUE_BITS) - 1)
#define SLOT_IS_RELATIVE (1ULL << SLOT_VALUE_BITS) /* the value counts from the stack pointer */

struct shape {
	__u64 id;
	__u64 link_register; /* its value, or 0 if it does not matter */
	__u32 frame_pointer; /* its distance from the stack pointer, or ANY_FRAME_POINTER */
	__u32 pid; /* 0 if the stack means the same in any process */
	__u32 size; /* of the part of the stack that has the slots; 0 if they lie far apart */
	__u32 nr_slots;
	__u64 slots[MAX_SLOTS];
};

#define ANY_FRAME_POINTER (~0U)

/* Each program that can interrupt another has a workspace of its own. The CPUs' hooks follow. */
enum { WORKSPACE_OF_CUTTER, WORKSPACE_OF_READER, WORKSPACE_OF_CPU_0 };

/* How to tell that a CPU is serving an interrupt; constant once the programs are loaded. */
struct interrupt_layout {
	__u32 is_known;
	__u32 hard_mask; /* in the kernel's preempt_count */
	__s64 distance; /* on x86, from a CPU's run queue to its preempt_count */
};

enum sleep_loss {
	SLEEP_NOT_STORED,
	SLEEP_NOT_SENT,
	SLEEP_STACK_NOT_SENT,
	SLEEP_END_NOT_SEEN,
	NR_SLEEP_LOSSES,
};
