#include "unwind/cfi_program.h"

#include <dwarf.h>

enum { MAX_REMEMBERED = 8, OPERAND_MASK = 0x3f };

struct run {
	const struct cfi_program *program;
	struct draft *draft;
	struct cursor code;
	uint64_t address, end;
	struct cfi_state state;
	size_t nr_remembered;
	struct cfi_state *remembered;
};

static uint64_t read_leb128(struct cursor *cursor, bool is_signed, const char *what)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor, what);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && byte & 0x40 && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_fail(cursor, 1, what);
	return 0;
}

uint64_t cursor_uleb128(struct cursor *cursor, const char *what)
{
	return read_leb128(cursor, false, what);
}

int64_t cursor_sleb128(struct cursor *cursor, const char *what)
{
	return read_leb128(cursor, true, what);
}

/* Takes these bytes if they come next. */
static bool accept(struct cursor *expression, const uint8_t *bytes, size_t size)
{
	return cursor_left(expression) >= size && memcmp(expression->next, bytes, size) == 0 &&
	       cursor_bytes(expression, size, "operations");
}

#define ACCEPT(expression, ...) \
	accept(expression, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* Takes a DW_OP_bregN if one comes next, and returns N; else NO_REGISTER. */
static unsigned int accept_register(struct cursor *expression, int32_t *offset)
{
	struct cursor rest = *expression;
	uint8_t operation = cursor_u8(&rest, "an operation");

	if (operation < DW_OP_breg0 || operation > DW_OP_breg31)
		return NO_REGISTER;
	*offset = cursor_sleb128(&rest, "an offset");
	*expression = rest;
	return operation - DW_OP_breg0;
}

static bool is_used_up(const struct cursor *expression)
{
	return !cursor_left(expression) && !cursor_failed(expression);
}

static bool match_cfa(struct cursor expression, unsigned int ip_register, struct rule *rule)
{
	int32_t index_offset = 0;

	rule->base = accept_register(&expression, &rule->offset);
	rule->index = accept_register(&expression, &index_offset);
	if (rule->index == ip_register && ACCEPT(&expression, DW_OP_lit15, DW_OP_and)) {
		rule->index = NO_REGISTER;
		rule->pushed_from = cursor_u8(&expression, "a constant") - DW_OP_lit0;
		if (!ACCEPT(&expression, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus))
			return false;
	}
	if (rule->index != NO_REGISTER && !ACCEPT(&expression, DW_OP_lit8, DW_OP_mul, DW_OP_plus))
		return false;
	if (ACCEPT(&expression, DW_OP_deref)) {
		rule->flags |= RULE_LOADS_CFA;
		if (ACCEPT(&expression, DW_OP_plus_uconst))
			rule->addend = cursor_uleb128(&expression, "a constant");
	}
	return !index_offset && is_used_up(&expression);
}

static struct cursor read_expression(struct run *run)
{
	return cursor_narrow(&run->code, cursor_uleb128(&run->code, "a size"), "an expression");
}

static void define_cfa(struct run *run, uint64_t base, int32_t offset)
{
	struct rule *rule = &run->state.rule;

	*rule = (struct rule){ .kind = base < MAX_REGISTERS ? RULE_STEP : RULE_NONE,
			       .flags = rule->flags & RULE_SIGNAL,
			       .base = base,
			       .index = NO_REGISTER,
			       .offset = offset };
}

static void define_cfa_by_expression(struct run *run)
{
	define_cfa(run, 0, 0);
	if (!match_cfa(read_expression(run), run->draft->machine->return_address, &run->state.rule))
		run->state.rule.kind = RULE_NONE;
}

static uint64_t mix(uint64_t word)
{
	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	return word ^ word >> 32;
}

static uint64_t hash_of_word_at(const void *bytes, uint64_t salt)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return mix(word + salt);
}

/* `save` is NULL if the register is to have none. */
static void replace_save(struct cfi_state *state, unsigned int number, const struct save *save)
{
	if (state->saved >> number & 1)
		state->saves_hash -= hash_of_word_at(&state->saves[number], 1);
	state->saved &= ~(1U << number);
	if (!save)
		return;
	state->saved |= 1U << number;
	state->saves[number] = *save;
	state->saves_hash += hash_of_word_at(save, 1);
}

static void set_save(struct run *run, uint64_t number, uint64_t base, bool is_value, int32_t offset)
{
	struct save save = { number, base <= REGISTER_CFA ? base : NO_REGISTER, is_value, offset };

	if (number < run->draft->machine->nr_registers)
		replace_save(&run->state, number, &save);
}

static void save_by_expression(struct run *run, uint64_t number, bool is_value)
{
	struct cursor expression = read_expression(run);
	int32_t offset = 0;
	unsigned int base = accept_register(&expression, &offset);

	set_save(run, number, is_used_up(&expression) ? base : NO_REGISTER, is_value, offset);
}

static void restore(struct run *run, uint64_t number, const struct cfi_state *from)
{
	if (number < MAX_REGISTERS)
		replace_save(&run->state, number,
			     from && from->saved >> number & 1 ? &from->saves[number] : NULL);
}

static int32_t factored(struct run *run, bool is_signed)
{
	return read_leb128(&run->code, is_signed, "an offset") * run->program->data_factor;
}

/* DW_CFA_undefined, as opposed to a form that a save cannot hold. */
static const struct save undefined = { .base = NO_REGISTER, .is_value = true, .offset = INT32_MIN };

static rule_number number_new_state(struct run *run)
{
	const struct cfi_state *state = &run->state;
	unsigned int return_address = run->draft->machine->return_address;
	const struct save *way_back = &state->saves[return_address];
	struct draft_rule rule;

	if (state->saved >> return_address & 1 && way_back->base == undefined.base &&
	    way_back->offset == undefined.offset)
		return RULE_ROOT;
	if (state->rule.kind != RULE_STEP)
		return RULE_NONE;
	rule.rule = state->rule;
	for (uint32_t left = state->saved; left; left &= left - 1)
		rule.saves[rule.rule.nr_saves++] = state->saves[__builtin_ctz(left)];
	return draft_number(run->draft, &rule);
}

/* A large program has a million rows, but few distinct states. */
static rule_number number_state(struct run *run)
{
	const struct rule *rule = &run->state.rule;
	uint64_t hash = hash_of_word_at(
		rule, hash_of_word_at((const char *)rule + 8, run->state.saves_hash));
	struct recent_rule *recent = &run->draft->recent[hash % NR_RECENT_RULES];

	if (recent->hash != hash)
		*recent = (struct recent_rule){ hash, number_new_state(run) };
	return recent->number;
}

static void advance(struct run *run, uint64_t units)
{
	uint64_t size = units * run->program->code_factor, left = run->end - run->address;

	if (size && left)
		draft_add_row(run->draft, run->address, number_state(run));
	run->address += size < left ? size : left;
}

/* For the instructions whose first operand is a register. */
static bool execute_on_register(struct run *run, uint8_t instruction, uint64_t number)
{
	switch (instruction) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_save(run, number, REGISTER_CFA, false,
			 factored(run, instruction == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_save(run, number, REGISTER_CFA, true,
			 factored(run, instruction == DW_CFA_val_offset_sf));
		return true;
	case DW_CFA_restore_extended:
		restore(run, number, &run->program->initial);
		return true;
	case DW_CFA_same_value:
		restore(run, number, NULL);
		return true;
	case DW_CFA_undefined:
		set_save(run, number, undefined.base, undefined.is_value, undefined.offset);
		return true;
	case DW_CFA_register: {
		uint64_t other = cursor_uleb128(&run->code, "a register");

		set_save(run, number, other < MAX_REGISTERS ? other : NO_REGISTER, true, 0);
		return true;
	}
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		save_by_expression(run, number, instruction == DW_CFA_val_expression);
		return true;
	case DW_CFA_def_cfa:
		define_cfa(run, number, cursor_uleb128(&run->code, "an offset"));
		return true;
	case DW_CFA_def_cfa_sf:
		define_cfa(run, number, factored(run, true));
		return true;
	case DW_CFA_def_cfa_register:
		/* OpenSSL uses it after an expression, whose addend then serves as the offset. */
		define_cfa(run, number,
			   run->state.rule.flags & RULE_LOADS_CFA ? run->state.rule.addend :
								    run->state.rule.offset);
		return true;
	default:
		return false;
	}
}

static bool execute_extended(struct run *run, uint8_t instruction)
{
	struct cursor *code = &run->code;

	switch (instruction) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* the signature is always masked off */
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(code, "the arguments' size");
		return true;
	case DW_CFA_advance_loc1:
		advance(run, cursor_u8(code, "a distance"));
		return true;
	case DW_CFA_advance_loc2:
		advance(run, cursor_u16(code, "a distance"));
		return true;
	case DW_CFA_advance_loc4:
		advance(run, cursor_u32(code, "a distance"));
		return true;
	case DW_CFA_def_cfa_offset:
		run->state.rule.offset = cursor_uleb128(code, "an offset");
		return true;
	case DW_CFA_def_cfa_offset_sf:
		run->state.rule.offset = factored(run, true);
		return true;
	case DW_CFA_def_cfa_expression:
		define_cfa_by_expression(run);
		return true;
	case DW_CFA_remember_state:
		if (run->nr_remembered == MAX_REMEMBERED)
			return false;
		run->remembered[run->nr_remembered++] = run->state;
		return true;
	case DW_CFA_restore_state:
		if (!run->nr_remembered)
			return false;
		run->state = run->remembered[--run->nr_remembered];
		return true;
	default:
		return execute_on_register(run, instruction, cursor_uleb128(code, "a register"));
	}
}

/* Returns whether it understood all instructions. */
static bool execute(struct run *run)
{
	while (cursor_left(&run->code) && !draft_is_too_large(run->draft)) {
		uint8_t byte = cursor_u8(&run->code, "an instruction");
		uint8_t instruction = byte & ~OPERAND_MASK, operand = byte & OPERAND_MASK;

		if (instruction == DW_CFA_advance_loc)
			advance(run, operand);
		else if (instruction == DW_CFA_offset)
			set_save(run, operand, REGISTER_CFA, false, factored(run, false));
		else if (instruction == DW_CFA_restore)
			restore(run, operand, &run->program->initial);
		else if (!execute_extended(run, byte))
			return false;
	}
	return is_used_up(&run->code);
}

bool cfi_program_start(struct cfi_program *program, struct draft *draft, bool is_signal,
		       struct cursor instructions)
{
	struct cfi_state remembered[MAX_REMEMBERED];
	struct run run = { program, draft, instructions, .remembered = remembered,
			   .state.rule.flags = is_signal ? RULE_SIGNAL : 0 };
	bool is_understood = execute(&run);

	program->initial = run.state;
	return is_understood;
}

void cfi_program_run(const struct cfi_program *program, struct draft *draft, uint64_t start,
		     uint64_t end, struct cursor instructions)
{
	struct cfi_state remembered[MAX_REMEMBERED];
	struct run run = {
		program, draft, instructions, start, end, program->initial, 0, remembered
	};

	if (execute(&run) && run.address < end) {
		draft_add_row(draft, run.address, number_state(&run));
		run.address = end;
	}
	draft_add_row(draft, run.address, RULE_NONE);
}
