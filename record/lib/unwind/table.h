/*
 * A file's unwind rules: for each address of its code, how to step to the caller's frame.
 *
 *	table_header | rows, by address | distinct rules | their saves
 *
 * It is one flat block, because it comes through a pipe from a process that is not trusted. Its
 * sizes are checked on arrival, and each index where it is used. A table never changes, so any
 * thread may read it.
 */
#pragma once

#include "base/memory.h"
#include "unwind/machine.h"

enum { MAX_TABLE_SIZE = 64 << 20, MAX_CODE_SEGMENTS = 8 };

enum rule_kind {
	RULE_NONE, /* nothing is known of this code */
	RULE_FRAME_POINTER, /* only that functions there keep frame pointers */
	RULE_ROOT, /* the function has no caller */
	RULE_STEP, /* the other members apply */
};

enum rule_flags {
	RULE_SIGNAL = 1, /* the caller was interrupted, and may be on another stack */
	RULE_LOADS_CFA = 2,
	/* The frame has a frame record just below the CFA whenever the frame pointer says so. */
	RULE_OPTIONAL_RECORD = 4,
};

/* Beside the DWARF numbers. */
enum { REGISTER_CFA = MAX_REGISTERS, REGISTER_IP, NO_REGISTER };

/*
 * The CFA is the caller's stack pointer:
 *
 *	base + offset + 8 * index, then, with RULE_LOADS_CFA, the word there + addend
 *
 * That covers the expressions that occur: signal frames, realigned stacks and hand-written
 * cryptography. The one for a PLT adds 8 from byte `pushed_from` of each 16 on.
 */
struct rule {
	uint8_t kind, flags;
	uint8_t base, index; /* registers; the index may be NO_REGISTER */
	int32_t offset, addend;
	uint16_t pushed_from;
	uint16_t nr_saves;
	uint32_t first_save;
};

/* Where the caller's value of a register is. A register without a save is unchanged. */
struct save {
	uint8_t number; /* REGISTER_IP, where a signal frame holds that apart */
	uint8_t base; /* a register, REGISTER_CFA, or NO_REGISTER if the value is lost */
	uint16_t is_value; /* base + offset is the value itself, not its address */
	int32_t offset;
};

/* It holds up to the next row. */
struct row {
	uint32_t address, rule;
};

/* Addresses in a table count from the lowest of the file's code. */
struct code_segment {
	uint64_t offset;
	uint32_t size, address;
};

struct table_header {
	uint32_t elf_machine, nr_rows, nr_rules, nr_saves;
	struct code_segment segments[MAX_CODE_SEGMENTS];
};

struct rule_table {
	const struct machine *machine;
	size_t size;
	struct table_header *header; /* the start of the block */
	const struct row *rows;
	const struct rule *rules;
	const struct save *saves;
	uint64_t *recent; /* rows that were looked up, each in one word for the sake of threads */
	uint32_t *rows_before; /* for each stretch of 1 << stretch_shift addresses, and the end */
	unsigned int recent_shift, stretch_shift, nr_stretches;
};

/* The size of the block that a header announces. */
uint64_t rules_size(const struct table_header *header);

/* Takes over a block from malloc(). NULL if it is no table. */
struct rule_table *rules_adopt(void *block, size_t size);
void rules_free(struct rule_table *table);
DEFINE_AUTO(struct rule_table *, rules_free)

/* The rule for an offset in the file. Its saves lie within the table. */
const struct rule *rules_find(const struct rule_table *table, uint64_t offset)
	__attribute__((returns_nonnull));
