/* A thread's registers and the copy of its stack, and DWARF expressions over the two. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_REGISTERS = 32, USUAL_STACK_SIZE = 8 << 20 };

struct registers {
	uint64_t values[MAX_REGISTERS]; /* by DWARF number */
	uint32_t known; /* a bit for each */
};

struct stack_copy {
	uint64_t address;
	const unsigned char *bytes;
	size_t size;
	bool is_too_short; /* a read went past its end, to where the stack likely goes on */
};

static inline bool register_get(const struct registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static inline void register_set(struct registers *registers, unsigned int number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1U << number;
}

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - stack->address;

	if (stack->size < sizeof(*word) || offset > stack->size - sizeof(*word)) {
		stack->is_too_short |= offset < USUAL_STACK_SIZE;
		return false;
	}
	memcpy(word, stack->bytes + offset, sizeof(*word));
	return true;
}

struct expression {
	const Dwarf_Op *operations;
	size_t count;
};

/*
 * Knows the operations that call frame information has in practice: in PLTs, signal frames,
 * realigned stacks and hand-written cryptography. False for others, and for what the sample does
 * not hold.
 */
bool expression_evaluate(struct expression expression, const struct registers *registers,
			 struct stack_copy *stack, uint64_t cfa, uint64_t *result);
