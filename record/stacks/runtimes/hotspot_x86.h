/*
 * What HotSpot's x86-64 code has done to the stack at an instruction. It has no unwind tables, and
 * a sample may come while a frame is half built or half removed, so the instructions are read.
 */
#pragma once

#include "record/stacks/runtimes/hotspot_code.h"

/* DWARF's numbers. */
enum {
	X86_RAX = 0,
	X86_RBX = 3,
	X86_RDI = 5,
	X86_RBP = 6,
	X86_RSP = 7,
	X86_R11 = 11,
	X86_R13 = 13
};

enum frame_state {
	FRAME_ABSENT, /* the return address is on top */
	FRAME_PUSHED, /* it is below the caller's rbp */
	FRAME_RESERVED, /* the frame has its size, but the caller's rbp is still in the register */
	FRAME_WHOLE,
};

/* For an interrupted compiled method or wrapper. */
enum frame_state x86_frame_state(struct remote *remote, const struct blob *blob, uint64_t ip);

enum { ON_STACK = -1 };

/* How to leave code that has no frame and may have moved the stack pointer. */
struct frameless_exit {
	int return_register; /* or ON_STACK, at `depth` bytes from the top */
	unsigned int depth;
	int sp_register; /* which has the caller's stack pointer; or ON_STACK: just past the address
			  */
};

/* One of the interpreter's ways into a method. Both addresses are 0 if it builds no frame. */
struct method_entry {
	struct extent extent;
	uint64_t pop, enter; /* where it pops the return address, and where it pushes it again */
};

struct method_entry x86_method_entry(struct remote *remote, struct extent extent);

/* These two are false if rbp leads to the frame of the interpreted method. */
bool x86_interpreter_is_entering(const struct method_entry *entry, uint64_t ip,
				 struct frameless_exit *exit);
bool x86_interpreter_is_leaving(struct remote *remote, uint64_t ip, struct frameless_exit *exit);

/* Whether an adapter for a compiled caller has saved that caller's stack pointer in r13. */
bool x86_adapter_saved_sp(struct remote *remote, const struct blob *blob, uint64_t ip);

/* The target of the direct call that ends at an address, or 0 if there is none. */
uint64_t x86_call_target(struct remote *remote, uint64_t return_address);
