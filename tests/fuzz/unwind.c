/*
 * libFuzzer's way into the parser of unwind tables and into the walk. An input is an ELF file, or
 * else a table as the child might send it. Its bytes also serve as the registers and the stack.
 */
#include <sys/param.h>

#include "unwind/read.h"
#include "unwind/walk.h"

enum { WALKS = 64, STACK_ADDRESS = 0x10000 };

struct fuzzed_walk {
	struct walk walk;
	const struct rule_table *table;
};

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

/* Nearly every word is an address of code, so that walks go far. */
static struct code find_code(struct walk *walk, uint64_t address)
{
	const struct rule_table *table = container_of(walk, struct fuzzed_walk, walk)->table;
	const struct code_segment *segment = table->header->segments;

	if (address >> 60 > 12)
		return (struct code){ .kind = (address >> 60) % 2 ? CODE_JIT : CODE_NONE };
	return (struct code){ CODE_FILE, table, segment->offset + address % MAX(segment->size, 1) };
}

static void walk_around(const struct rule_table *table, const uint8_t *input, size_t size)
{
	SCOPED(vector_release) frame_vector frames = { 0 };
	uint64_t kernel_chain[] = { 1, 2, 3, 4 };
	struct thread_state thread = { table->machine, .copy = { STACK_ADDRESS, input, size },
				       kernel_chain, ARRAY_SIZE(kernel_chain) };
	struct fuzzed_walk fuzzed = { { &thread, find_code, .frames = &frames }, table };

	for (size_t i = 0; i < WALKS; i++) {
		for (unsigned int number = 0; number < table->machine->nr_registers; number++)
			register_set(&thread.registers, number,
				     STACK_ADDRESS +
					     8 * input[(i * MAX_REGISTERS + number) % size]);
		thread.registers.ip = table->header->segments->size / WALKS * i + input[i % size];
		if (walk_stack(&fuzzed.walk) == ENDING_UNKNOWN || frames.len > MAX_FRAMES)
			abort();
		walk_leaf_caller(&fuzzed.walk);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	if (!size)
		return 0;

	AUTO_FREE char *bytes = xmemdup(input, size);
	struct error err;

	elf_version(EV_CURRENT);

	Elf *elf = elf_memory(bytes, size);
	AUTO(rules_free)
	struct rule_table *table =
		rules_read(elf, NULL, &err) ?: rules_adopt(xmemdup(input, size), size);

	if (table)
		walk_around(table, input, size);
	elf_end(elf);
	return 0;
}
