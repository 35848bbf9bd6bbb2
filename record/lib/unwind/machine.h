/* What unwinding starts from: a thread's registers and a copy of the top of its stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "perfdata/sample.h"

enum { MAX_REGISTERS = 32 };

/* Registers have their DWARF numbers. */
struct machine {
	const char *name; /* as uname gives it */
	uint16_t elf_machine;
	uint8_t nr_registers, frame_pointer, stack_pointer, return_address;
	bool has_link_register; /* a call leaves the return address in a register */
	uint64_t address_mask; /* arm64 signs return addresses in their upper bits */

	/* perf's numbers, which are also the order of the kernel's pt_regs on arm64. */
	uint64_t perf_mask; /* for sample_regs_user */
	uint8_t perf_ip, perf_numbers[MAX_REGISTERS];
};

/* These return NULL for anything but x86-64 and arm64. The name may be NULL. */
const struct machine *machine_named(const char *name);
const struct machine *machine_of_elf(unsigned int elf_machine);
const struct machine *machine_native(void);

struct registers {
	uint64_t ip;
	uint64_t values[MAX_REGISTERS];
	uint32_t known; /* a bit for each of the values */
};

static inline bool register_get(const struct registers *registers, unsigned int number,
				uint64_t *value)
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

/* Fills in the user registers that a sample has. False unless it is of a 64-bit program. */
bool registers_of_sample(const struct machine *machine, const struct sample *sample,
			 struct registers *registers);

struct stack_copy {
	uint64_t address; /* of the first byte: the stack pointer */
	const void *bytes; /* may be unaligned */
	size_t size;
};

static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - copy->address;

	if (copy->size < sizeof(*word) || offset > copy->size - sizeof(*word))
		return false;
	memcpy(word, (const char *)copy->bytes + offset, sizeof(*word));
	return true;
}
