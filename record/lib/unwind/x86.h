/* Decodes x86-64 instructions just far enough to tell what they do to the stack and to the flow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum x86_effect {
	X86_INVALID,
	X86_NOTHING,
	X86_PADDING, /* nop */
	X86_GROWS_STACK, /* by `operand` bytes, which may be negative */
	X86_SETS_SP, /* in any other way */
	X86_PUSHES_FP,
	X86_POPS_FP,
	X86_STORES_FP, /* at the stack pointer plus `operand` */
	X86_COPIES_SP_TO_FP,
	X86_CLEARS_FP,
	X86_LEAVES,
	/* `operand` is the target of these three, from the instruction's end. */
	X86_CALLS,
	X86_BRANCHES,
	X86_JUMPS,
	X86_CALLS_POINTER,
	X86_JUMPS_POINTER,
	X86_RETURNS,
	X86_TRAPS,
};

struct x86_instruction {
	enum x86_effect effect;
	unsigned int size; /* at least 1 */
	int64_t operand;
};

/* `size` is at least 1. */
struct x86_instruction x86_decode(const uint8_t *bytes, size_t size);
