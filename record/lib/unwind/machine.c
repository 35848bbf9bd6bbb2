#include "unwind/machine.h"

#include <elf.h>

#include "base/memory.h"
#include "base/text.h"

static const struct machine machines[] = {
	{
		.name = "x86_64",
		.elf_machine = EM_X86_64,
		.nr_registers = 17,
		.frame_pointer = 6,
		.stack_pointer = 7,
		.return_address = 16,
		.address_mask = UINT64_MAX,
		.perf_mask = 0xff0fff, /* all but ds, es, fs and gs, which the kernel refuses */
		.perf_ip = 8,
		.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	},
	{
		.name = "aarch64",
		.elf_machine = EM_AARCH64,
		.nr_registers = 32,
		.frame_pointer = 29,
		.stack_pointer = 31,
		.return_address = 30,
		.has_link_register = true,
		.address_mask = (1ULL << 48) - 1,
		.perf_mask = (1ULL << 33) - 1,
		.perf_ip = 32,
		.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	},
};

const struct machine *machine_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (text_equal(name, machines[i].name))
			return &machines[i];
	return NULL;
}

const struct machine *machine_of_elf(unsigned int elf_machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (elf_machine == machines[i].elf_machine)
			return &machines[i];
	return NULL;
}

const struct machine *machine_native(void)
{
#if defined(__x86_64__)
	return machine_of_elf(EM_X86_64);
#elif defined(__aarch64__)
	return machine_of_elf(EM_AARCH64);
#else
	return NULL;
#endif
}

bool registers_of_sample(const struct machine *machine, const struct sample *sample,
			 struct registers *registers)
{
	uint64_t mask = sample->user_abi ? sample->user_register_mask : 0, by_perf_number[64];
	const char *next = sample->user_registers;

	for (uint64_t left = mask; left; left &= left - 1, next += sizeof(uint64_t))
		memcpy(&by_perf_number[__builtin_ctzll(left)], next, sizeof(uint64_t));
	registers->known = 0;
	registers->ip = mask >> machine->perf_ip & 1 ? by_perf_number[machine->perf_ip] : 0;
	for (int number = 0; number < machine->nr_registers; number++)
		if (mask >> machine->perf_numbers[number] & 1)
			register_set(registers, number,
				     by_perf_number[machine->perf_numbers[number]]);
	return sample->user_abi == PERF_SAMPLE_REGS_ABI_64;
}
