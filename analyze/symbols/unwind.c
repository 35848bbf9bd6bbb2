/*
 * libdw reads the call frame information of a place once, and we keep it as a `step`. Following a
 * step is then a few loads from the copied stack, whichever process the sample came from.
 */
#include "analyze/symbols/unwind.h"

#include <dwarf.h>

#include "analyze/symbols/binary.h"
#include "analyze/symbols/expression.h"
#include "base/text.h"

struct architecture {
	const char *name;
	int machine;
	uint8_t nr_registers, frame_pointer, stack_pointer, return_address; /* DWARF numbers */
	uint8_t perf_ip; /* perf's numbers: of the instruction pointer, and for each DWARF number */
	uint8_t perf_numbers[MAX_REGISTERS];
	uint64_t address_mask; /* arm64 signs return addresses in their upper bits */
};

static const struct architecture architectures[] = {
	{
		.name = "x86_64",
		.machine = EM_X86_64,
		.nr_registers = 17,
		.frame_pointer = 6,
		.stack_pointer = 7,
		.return_address = 16,
		.perf_ip = 8,
		.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
		.address_mask = UINT64_MAX,
	},
	{
		.name = "aarch64",
		.machine = EM_AARCH64,
		.nr_registers = 32,
		.frame_pointer = 29,
		.stack_pointer = 31,
		.return_address = 30,
		.perf_ip = 32,
		.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
		.address_mask = (1ULL << 48) - 1,
	},
};

/* How to get one register of the caller. The CFA is the caller's stack pointer. */
struct rule {
	struct expression expression;
	int64_t offset; /* from the CFA, if there is no expression */
	uint32_t number;
	uint32_t is_saved; /* the result is where the value lies */
};

enum outcome { STEPPED, AT_ROOT, OUT_OF_STACK, NO_FILE, NO_RULE };

/*
 * Few are distinct, so each is kept once and they stay in the processor's cache. Up to its last
 * rule a step is a key, and so has no padding.
 */
struct step {
	enum outcome outcome; /* STEPPED: the rest applies. NO_RULE: try the frame pointer */
	bool is_signal, has_rule_expressions;
	uint8_t cfa_register, nr_rules;
	int64_t cfa_offset;
	struct expression cfa_expression;
	struct rule rules[];
};

union step_draft {
	struct step step;
	char room[sizeof(struct step) + MAX_REGISTERS * sizeof(struct rule)];
};

struct known_step {
	const struct step *step;
	uint64_t located_at; /* as in the binary */
};

enum { RECENT_BITS = 12 };

struct unwinder {
	const struct architecture *architecture;
	struct map steps; /* a set */
	struct map by_place; /* of struct known_step */
	struct recent_place {
		struct place place;
		struct known_step known;
	} recent[1 << RECENT_BITS]; /* most frames are those of the samples just before */
	VECTOR(Dwarf_Op *) operations;
};

struct thread {
	const struct architecture *architecture;
	struct registers registers;
	struct stack_copy stack;
	uint64_t ip;
};

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	vector_for_each(operations, &unwinder->operations)
		free(*operations);
	vector_release(&unwinder->operations);
	map_clear(&unwinder->by_place);
	map_clear(&unwinder->steps);
	free(unwinder);
}

static struct unwinder *unwinder_new(const char *architecture)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	unwinder->steps = MAP_OF(char);
	unwinder->by_place = MAP_OF(struct known_step);
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (text_equal(architecture, architectures[i].name))
			unwinder->architecture = &architectures[i];
	return unwinder;
}

static struct expression keep(struct unwinder *unwinder, const Dwarf_Op *ops, size_t count)
{
	Dwarf_Op *copy = xmemdup(ops, count * sizeof(*ops));

	vector_add(&unwinder->operations, copy);
	return (struct expression){ copy, count };
}

static struct rule compile_rule(struct unwinder *unwinder, int number, const Dwarf_Op *ops,
				size_t count)
{
	struct rule rule = { .number = number };

	if (ops[count - 1].atom == DW_OP_stack_value)
		count--;
	else
		rule.is_saved = ops[0].atom != DW_OP_regx;
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		rule.offset = ops[1].number;
	else if (count != 1 || ops[0].atom != DW_OP_call_frame_cfa)
		rule.expression = keep(unwinder, ops, count);
	return rule;
}

/* Fills in `step`, which is zeroed and has room for its rules. */
static enum outcome compile_step(struct unwinder *unwinder, Dwarf_Frame *frame, struct step *step)
{
	const struct architecture *architecture = unwinder->architecture;
	enum outcome outcome = STEPPED;
	Dwarf_Op room[3], *ops;
	size_t count;
	bool is_signal;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != architecture->return_address ||
	    dwarf_frame_cfa(frame, &ops, &count) < 0 || !count)
		return NO_RULE;
	if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < MAX_REGISTERS) {
		step->cfa_register = ops[0].number;
		step->cfa_offset = ops[0].number2;
	} else {
		step->cfa_expression = keep(unwinder, ops, count);
	}
	for (int number = 0; number < architecture->nr_registers; number++) {
		if (dwarf_frame_register(frame, number, room, &ops, &count) < 0)
			return NO_RULE;
		/* Other "undefined" registers keep their values: libdw counts %rbx among them. */
		if (count) {
			struct rule rule = compile_rule(unwinder, number, ops, count);

			step->rules[step->nr_rules++] = rule;
			step->has_rule_expressions |= rule.expression.count > 0;
		} else if (ops && number == architecture->return_address) {
			outcome = AT_ROOT;
		}
	}
	step->is_signal = is_signal;
	return outcome;
}

static const struct step *read_step(struct symbols *symbols, struct place place)
{
	struct unwinder *unwinder = symbols->unwinder;
	uint64_t address;
	bool is_jit = place.binary->identity.kind == BINARY_JIT;
	struct image *image = is_jit ? NULL : place_image(symbols, place, &address);
	bool is_usable = image && image_machine(image) == unwinder->architecture->machine;
	AUTO_FREE Dwarf_Frame *frame = is_usable ? image_frame(image, address) : NULL;
	union step_draft draft = { 0 };
	struct step *step = &draft.step;

	if (frame)
		step->outcome = compile_step(unwinder, frame, step);
	else
		step->outcome = is_jit || is_usable ? NO_RULE : NO_FILE;

	size_t size = sizeof(*step) + step->nr_rules * sizeof(*step->rules);

	return map_key(&unwinder->steps, map_get(&unwinder->steps, step, size, NULL));
}

static const struct step *step_at(struct symbols *symbols, struct place place)
{
	struct unwinder *unwinder = symbols->unwinder;
	uint64_t revision = place.binary->path->revision;
	uint64_t hash = (place.offset + (uintptr_t)place.binary) * 0x9e3779b97f4a7c15;
	struct recent_place *recent = &unwinder->recent[hash >> (64 - RECENT_BITS)];

	if (recent->place.offset == place.offset && recent->place.binary == place.binary &&
	    recent->known.located_at == revision)
		return recent->known.step;

	struct known_step *known = map_get(&unwinder->by_place, &place, sizeof(place), NULL);

	if (known->located_at != revision)
		*known = (struct known_step){ read_step(symbols, place), revision };
	*recent = (struct recent_place){ place, *known };
	return known->step;
}

static enum outcome follow_rules(struct thread *thread, const struct step *step)
{
	struct registers callee; /* for expressions, which must not see what earlier rules did */
	struct stack_copy *stack = &thread->stack;
	uint64_t cfa, value;

	if (step->cfa_expression.count) {
		if (!expression_evaluate(step->cfa_expression, &thread->registers, stack, 0, &cfa))
			return NO_RULE;
	} else if (register_get(&thread->registers, step->cfa_register, &cfa)) {
		cfa += step->cfa_offset;
	} else {
		return NO_RULE;
	}
	if (step->has_rule_expressions)
		callee = thread->registers;
	for (const struct rule *rule = step->rules; rule < step->rules + step->nr_rules; rule++) {
		value = cfa + rule->offset;

		bool is_known = !rule->expression.count ||
				expression_evaluate(rule->expression, &callee, stack, cfa, &value);

		/* In an epilogue the rule outlasts the pop, which restored the register. */
		if (is_known && rule->is_saved && value < stack->address &&
		    rule->number != thread->architecture->return_address)
			continue;
		if (is_known && (!rule->is_saved || stack_copy_read(stack, value, &value)))
			register_set(&thread->registers, rule->number, value);
		else
			thread->registers.known &= ~(1U << rule->number);
	}
	return STEPPED;
}

/* For code without call frame information, which mostly keeps a frame pointer instead. */
static enum outcome follow_frame_pointer(struct thread *thread)
{
	const struct architecture *architecture = thread->architecture;
	struct registers *registers = &thread->registers;
	uint64_t frame, callers_frame, return_address;

	if (!register_get(registers, architecture->frame_pointer, &frame))
		return NO_RULE;
	if (!frame)
		return AT_ROOT;
	if (frame < registers->values[architecture->stack_pointer] ||
	    !stack_copy_read(&thread->stack, frame, &callers_frame) ||
	    !stack_copy_read(&thread->stack, frame + 8, &return_address))
		return NO_RULE;
	registers->known = 0;
	register_set(registers, architecture->frame_pointer, callers_frame);
	register_set(registers, architecture->return_address, return_address);
	register_set(registers, architecture->stack_pointer, frame + 16);
	return STEPPED;
}

/* Turns the thread into its caller. */
static enum outcome step_out(struct thread *thread, const struct step *step)
{
	const struct architecture *architecture = thread->architecture;
	const uint64_t *sp = &thread->registers.values[architecture->stack_pointer];
	uint64_t callee_sp = *sp, callee_ip = thread->ip;
	enum outcome outcome = step->outcome;

	if (outcome == STEPPED)
		outcome = follow_rules(thread, step);
	else if (outcome == NO_RULE)
		outcome = follow_frame_pointer(thread);
	if (outcome != STEPPED)
		return outcome;
	if (!register_get(&thread->registers, architecture->return_address, &thread->ip))
		return OUT_OF_STACK;
	thread->ip &= architecture->address_mask;
	if (!thread->ip)
		return AT_ROOT;

	bool has_advanced = *sp > callee_sp || (*sp == callee_sp && thread->ip != callee_ip);

	return has_advanced || step->is_signal ? STEPPED : NO_RULE;
}

static bool sampled_register(const struct user_state *state, int number, uint64_t *value)
{
	size_t index = __builtin_popcountll(state->register_mask & ((1ULL << number) - 1));

	if (!(state->register_mask >> number & 1))
		return false;
	memcpy(value, (const char *)state->registers + index * sizeof(*value), sizeof(*value));
	return true;
}

static bool thread_start(struct thread *thread, const struct user_state *state)
{
	const struct architecture *architecture = thread->architecture;
	uint64_t value;

	for (int number = 0; number < architecture->nr_registers; number++)
		if (sampled_register(state, architecture->perf_numbers[number], &value))
			register_set(&thread->registers, number, value);
	thread->stack = (struct stack_copy){ .bytes = state->stack, .size = state->stack_size };
	return sampled_register(state, architecture->perf_ip, &thread->ip) &&
	       register_get(&thread->registers, architecture->stack_pointer,
			    &thread->stack.address);
}

static void count_early_end(struct symbols *symbols, enum outcome outcome, struct place place)
{
	const char *path = place.binary ? place.binary->identity.path : NULL;

	if (!path)
		diagnose(symbols->diagnostics, "unwind_without_mapping", AFFECTS_NOTHING, 1,
			 "stacks have one user frame, at an address where nothing was mapped; "
			 "that is usual during an exec");
	else if (outcome == OUT_OF_STACK)
		diagnose(symbols->diagnostics, "unwind_out_of_stack", AFFECTS_SYMBOLS, 1,
			 "stacks lack their outer frames, which lay beyond the bytes that were "
			 "copied; record with --call-graph dwarf,65528");
	else if (outcome == NO_FILE)
		diagnose(symbols->diagnostics, "unwind_without_file", AFFECTS_SYMBOLS, 1,
			 "stacks end early in code whose file was not found, first in %s; see "
			 "`cganalyze report missing`",
			 path);
	else if (outcome == NO_RULE)
		diagnose(symbols->diagnostics, "unwind_without_rule", AFFECTS_SYMBOLS, 1,
			 "stacks end early in code with neither unwind tables nor frame pointers, "
			 "first in %s",
			 path);
	else if (outcome == STEPPED)
		diagnose(symbols->diagnostics, "unwind_too_deep", AFFECTS_SYMBOLS, 1,
			 "stacks lack their outer frames, being deeper than cganalyze follows");
}

size_t symbols_unwind(struct symbols *symbols, const struct user_state *state, place_finder *find,
		      const void *space, uint64_t *addresses, size_t max)
{
	if (state->abi == PERF_SAMPLE_REGS_ABI_NONE || !max)
		return 0;
	if (!symbols->unwinder)
		symbols->unwinder = unwinder_new(symbols->host->arch);

	struct thread thread = { .architecture = symbols->unwinder->architecture };

	if (!thread.architecture || !thread_start(&thread, state) ||
	    state->abi != PERF_SAMPLE_REGS_ABI_64) {
		diagnose(
			symbols->diagnostics, "unwind_unsupported", AFFECTS_SYMBOLS, 1,
			"%s; record with --call-graph fp",
			symbols->host->arch ?
				"copied stacks are unwound only for 64-bit programs on x86-64 and arm64" :
				"the file does not name its architecture, as when perf is killed");
		addresses[0] = thread.ip;
		return thread.ip != 0;
	}

	struct place place = find(space, thread.ip);
	enum outcome outcome = NO_FILE;
	size_t count = 0;

	addresses[count++] = thread.ip;
	while (place.binary) {
		const struct step *step = step_at(symbols, place);

		outcome = step_out(&thread, step);
		if (outcome != STEPPED || count == max)
			break;

		/* A signal returns to the very instruction that it stopped, not to the next one. */
		uint64_t return_address = thread.ip + step->is_signal;
		struct place caller = find(space, return_address - 1);

		if (!caller.binary) {
			outcome = NO_RULE;
			break;
		}
		addresses[count++] = return_address;
		place = caller;
	}
	if (outcome == NO_RULE && thread.stack.is_too_short)
		outcome = OUT_OF_STACK;
	count_early_end(symbols, outcome, place);
	return count;
}
