#include "unwind/stubs.h"

#include <elf.h>
#include <sys/param.h>

#include "unwind/x86.h"

enum {
	PLT_SLOT = 16,
	ARM64_PLT_HEADER = 32,
	LARGEST_PADDING = 15,
	ARM64_ENTRY_CODE = 32,
	LARGEST_C_LIBRARY = 4 << 20,
	/* More is the built-in code of a JIT compiler such as V8, whose calls break the ABI. */
	LARGEST_TRACED_WITH_FRAME_POINTERS = 256 << 10,
	/* Code with frame pointers has a prologue this often. Other code has one here and there. */
	BYTES_PER_PROLOGUE = 2048,
	/* In the arm64 kernel's struct rt_sigframe: x0 to x30, then sp and pc. */
	ARM64_SIGNAL_REGISTERS = 312,
};

#define BYTES(text) (text), sizeof(text) - 1

static bool starts_with(struct code_bytes code, const char *bytes, size_t size)
{
	return code.size >= size && memcmp(code.bytes, bytes, size) == 0;
}

static struct code_bytes part_of(struct code_bytes code, size_t offset, size_t size)
{
	offset = MIN(offset, code.size);
	return (struct code_bytes){ code.address + offset, code.bytes + offset,
				    MIN(size, code.size - offset) };
}

/* All that linkers put before the last instruction of an x86-64 stub. */
static const struct stub_instruction {
	const char *start;
	size_t start_size, size;
	enum { PUSHES_NOTHING, PUSHES_INDEX, PUSHES_LIBRARY } effect;
} stub_instructions[] = {
	{ BYTES("\xf3\x0f\x1e\xfa"), 4, PUSHES_NOTHING }, /* endbr64 */
	{ BYTES("\xff\x25"), 6, PUSHES_NOTHING }, /* jmp *entry(%rip) */
	{ BYTES("\xf2\xff\x25"), 7, PUSHES_NOTHING }, /* bnd jmp *entry(%rip) */
	{ BYTES("\x41\xbb"), 6, PUSHES_NOTHING }, /* mov $index, %r11d */
	{ BYTES("\x68"), 5, PUSHES_INDEX }, /* push $index */
	{ BYTES("\x41\x53"), 2, PUSHES_INDEX }, /* push %r11 */
	{ BYTES("\xff\x35"), 6, PUSHES_LIBRARY }, /* push GOT+8(%rip) */
};

static const struct stub_instruction *decode_stub(struct code_bytes code)
{
	for (size_t i = 0; i < ARRAY_SIZE(stub_instructions); i++)
		if (starts_with(code, stub_instructions[i].start, stub_instructions[i].start_size))
			return &stub_instructions[i];
	return NULL;
}

static void add_x86_slot(struct draft *draft, struct code_bytes slot)
{
	const struct stub_instruction *instruction = decode_stub(slot);
	/* A stub pushes its index before it jumps to the header, or leaves that to the header. */
	int pushed = instruction && instruction->effect == PUSHES_LIBRARY ? 8 : 0;

	draft_add_row(draft, slot.address, draft_frameless(draft, pushed));
	for (; instruction && instruction->size < slot.size; instruction = decode_stub(slot)) {
		slot = part_of(slot, instruction->size, PLT_SLOT);
		if (instruction->effect != PUSHES_NOTHING) {
			pushed += 8;
			draft_add_row(draft, slot.address, draft_frameless(draft, pushed));
		}
	}
}

static void add_arm64_plt(struct draft *draft, struct code_bytes section)
{
	/* stp x16, x30, [sp, #-16]!, which may follow a bti */
	const uint8_t *push =
		memmem(section.bytes, MIN(section.size, 8), BYTES("\xf0\x7b\xbf\xa9"));

	draft_add_row(draft, section.address, draft_frameless(draft, 0));
	if (push && section.size >= ARM64_PLT_HEADER) {
		draft_add_row(draft, section.address + (push - section.bytes) + 4,
			      draft_frameless(draft, 16));
		draft_add_row(draft, section.address + ARM64_PLT_HEADER, draft_frameless(draft, 0));
	}
}

void stubs_add_plt(struct draft *draft, struct code_bytes section)
{
	if (draft->machine->elf_machine == EM_AARCH64)
		add_arm64_plt(draft, section);
	else
		for (size_t at = 0; at < section.size && !draft_is_too_large(draft); at += PLT_SLOT)
			add_x86_slot(draft, part_of(section, at, PLT_SLOT));
	draft_add_row(draft, section.address + section.size, RULE_NONE);
	draft_end_layer(draft);
}

static bool keeps_frame_pointers(struct code_bytes gap)
{
	const uint8_t *next = gap.bytes, *end = gap.bytes + gap.size;
	size_t wanted = gap.size / BYTES_PER_PROLOGUE + 1;

	/* push %rbp; mov %rsp, %rbp */
	for (; wanted && (next = memmem(next, end - next, BYTES("\x55\x48\x89\xe5"))); next++)
		wanted--;
	return !wanted;
}

static rule_number x86_signal_rule(struct draft *draft)
{
	/* Where struct ucontext has each register, in words and in DWARF's order. */
	static const uint8_t slots[] = { 18, 17, 19, 16, 14, 13, 15, 20, 5,
					 6,  7,	 8,  9,	 10, 11, 12, 21 };
	unsigned int sp = draft->machine->stack_pointer;
	struct draft_rule rule = draft_rule_from_sp(draft, 8 * slots[sp]);

	rule.rule.flags = RULE_SIGNAL | RULE_LOADS_CFA;
	for (size_t number = 0; number < ARRAY_SIZE(slots); number++)
		draft_rule_save(&rule, number, sp, 8 * slots[number]);
	return draft_number(draft, &rule);
}

static rule_number arm64_signal_rule(struct draft *draft)
{
	const struct machine *machine = draft->machine;
	int32_t sp_offset = ARM64_SIGNAL_REGISTERS + 8 * machine->stack_pointer;
	struct draft_rule rule = draft_rule_from_sp(draft, sp_offset);

	rule.rule.flags = RULE_SIGNAL | RULE_LOADS_CFA;
	for (int number = 0; number < machine->stack_pointer; number++)
		draft_rule_save(&rule, number, machine->stack_pointer,
				ARM64_SIGNAL_REGISTERS + 8 * number);
	draft_rule_save(&rule, REGISTER_IP, machine->stack_pointer, sp_offset + 8);
	return draft_number(draft, &rule);
}

static rule_number root_rule(struct draft *draft)
{
	(void)draft;
	return RULE_ROOT;
}

/*
 * Code that is returned to but never called. A return address is looked up one byte early, so the
 * rule holds from the byte before `start` to `end`, which both count from the bytes' beginning.
 */
static const struct landmark {
	uint16_t elf_machine;
	const char *bytes;
	size_t size, start, end;
	rule_number (*rule)(struct draft *draft);
} landmarks[] = {
	/* mov x8, #__NR_rt_sigreturn; svc #0. The vdso has had no rules for it since Linux 5.8. */
	{ EM_AARCH64, BYTES("\x68\x11\x80\xd2\x01\x00\x00\xd4"), 0, 12, arm64_signal_rule },
	/* mov $__NR_rt_sigreturn, %rax; syscall, in musl */
	{ EM_X86_64, BYTES("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), 0, 10, x86_signal_rule },
	/* The end of a coroutine in glibc: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
	{ EM_X86_64, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0, 0, root_rule },
	/* The same in Boost.Context, and so in PHP: jmp *%rbx; [endbr64;] xor %rdi, %rdi */
	{ EM_X86_64, BYTES("\xff\xe3\x48\x31\xff"), 2, 2, root_rule },
	{ EM_X86_64, BYTES("\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff"), 2, 2, root_rule },
};

struct gap {
	struct code_bytes code;
	bool precedes_root, is_padding;
};

typedef VECTOR(struct gap) gap_vector;

/* Nearly all gaps are that, and need neither a search nor a trace. */
static bool is_padding(const struct draft *draft, struct code_bytes gap)
{
	if (draft->machine->elf_machine != EM_X86_64 || gap.size > LARGEST_PADDING)
		return false;
	for (struct x86_instruction nop; gap.size; gap = part_of(gap, nop.size, gap.size)) {
		nop = x86_decode(gap.bytes, gap.size);
		if (nop.effect != X86_PADDING)
			return false;
	}
	return true;
}

static gap_vector find_gaps(const struct draft *draft, struct code_bytes segment)
{
	const row_vector *rows = &draft->rows;
	gap_vector gaps = { 0 };

	for (size_t i = 0; i <= rows->len; i++) {
		uint64_t start =
			MAX(i ? draft->base + rows->items[i - 1].address : 0, segment.address);
		uint64_t end = i < rows->len ? draft->base + rows->items[i].address : UINT64_MAX;

		if ((i && rows->items[i - 1].rule != RULE_NONE) || end <= start)
			continue;

		struct gap gap = { part_of(segment, start - segment.address, end - start),
				   .precedes_root =
					   i < rows->len && rows->items[i].rule == RULE_ROOT };

		/* Looking at the padding between functions reads the whole file. */
		if (gap.code.size && (gap.code.size > LARGEST_PADDING || gap.precedes_root ||
				      i == rows->len || segment.size <= LARGEST_C_LIBRARY))
			vector_add(&gaps, gap)->is_padding = is_padding(draft, gap.code);
	}
	return gaps;
}

/* The bytes may begin just after the gap, in a function that has rules. */
static void add_landmark(struct draft *draft, const struct landmark *landmark,
			 struct code_bytes segment, const gap_vector *gaps)
{
	vector_for_each(gap, gaps) {
		struct code_bytes near = part_of(segment, gap->code.address - segment.address,
						 gap->code.size + landmark->size);

		if (gap->is_padding && !starts_with(part_of(near, gap->code.size, landmark->size),
						    landmark->bytes, landmark->size))
			continue;

		const uint8_t *found =
			memmem(near.bytes, near.size, landmark->bytes, landmark->size);

		if (!found)
			continue;

		uint64_t address = near.address + (found - near.bytes);

		draft_add_row(draft, address + landmark->start - 1, landmark->rule(draft));
		draft_add_row(draft, address + landmark->end, RULE_NONE);
	}
	draft_end_layer(draft);
}

static void add_x86_gap(struct draft *draft, const struct gap *gap, uint64_t entry_point,
			size_t *traceable)
{
	rule_number rule = keeps_frame_pointers(gap->code) ? RULE_FRAME_POINTER : RULE_NONE;

	/* glibc ends the rules of clone() at the system call: they would mislead the child. */
	if (gap->precedes_root && starts_with(gap->code, BYTES("\x0f\x05"))) {
		draft_add_row(draft, gap->code.address, draft_frameless(draft, 0));
	} else if (gap->code.size <= *traceable &&
		   (rule == RULE_NONE || gap->code.size <= LARGEST_TRACED_WITH_FRAME_POINTERS)) {
		*traceable -= gap->code.size;
		trace_add_rows(draft, gap->code, entry_point, rule);
	} else {
		draft_add_row(draft, gap->code.address, rule);
	}
}

/* The ABI asks all code to keep frame records. musl's _start has no rules. */
static void add_arm64_gap(struct draft *draft, struct code_bytes gap, uint64_t entry_point)
{
	draft_add_row(draft, gap.address, RULE_FRAME_POINTER);
	if (entry_point - gap.address < gap.size - MIN(gap.size, ARM64_ENTRY_CODE)) {
		draft_add_row(draft, entry_point, RULE_ROOT);
		draft_add_row(draft, entry_point + ARM64_ENTRY_CODE, RULE_FRAME_POINTER);
	}
}

void stubs_add_gaps(struct draft *draft, struct code_bytes segment, uint64_t entry_point)
{
	SCOPED(vector_release) gap_vector gaps = find_gaps(draft, segment);
	size_t traceable = MAX_TRACED_BYTES;

	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++)
		if (landmarks[i].elf_machine == draft->machine->elf_machine)
			add_landmark(draft, &landmarks[i], segment, &gaps);
	vector_for_each(gap, &gaps) {
		if (draft->machine->elf_machine == EM_AARCH64)
			add_arm64_gap(draft, gap->code, entry_point);
		else if (!gap->is_padding)
			add_x86_gap(draft, gap, entry_point, &traceable);
		draft_add_row(draft, gap->code.address + gap->code.size, RULE_NONE);
	}
	draft_end_layer(draft);
}
