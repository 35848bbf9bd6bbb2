#include "unwind/walk.h"

#include <sys/param.h>

#include "unwind/table.h"

enum { WORD = sizeof(uint64_t), USUAL_STACK_SIZE = 8 << 20, CACHE_LINE = 64, PREFETCHED = 4096 };

/* A step returns ENDING_UNKNOWN when it has reached the caller. */
#define STEPPED ENDING_UNKNOWN

/* One frame's code and rule. */
struct site {
	struct code code;
	const struct rule *rule;
	const struct save *saves;
};

static struct site site_at(struct walk *walk, uint64_t address)
{
	static const struct rule no_rule = { .kind = RULE_NONE };
	static const struct rule jit_rule = { .kind = RULE_FRAME_POINTER };
	struct site site = { walk->find(walk, address), &no_rule, NULL };

	if (site.code.kind == CODE_FILE && site.code.rules->machine != walk->thread->machine)
		site.code.kind = CODE_MISSING;
	if (site.code.kind == CODE_FILE) {
		site.rule = rules_find(site.code.rules, site.code.offset);
		site.saves = site.code.rules->saves + site.rule->first_save;
	} else if (site.code.kind == CODE_JIT) {
		site.rule = &jit_rule;
	}
	return site;
}

static bool is_code(struct walk *walk, uint64_t word)
{
	return walk->find(walk, (word & walk->thread->machine->address_mask) - 1).kind != CODE_NONE;
}

static const struct save *save_of(const struct site *site, unsigned int number)
{
	for (size_t i = 0; i < site->rule->nr_saves; i++)
		if (site->saves[i].number == number)
			return &site->saves[i];
	return NULL;
}

/* If the rule saves the frame pointer and the return address side by side: the former's save. */
static const struct save *frame_record_of(const struct machine *machine, const struct site *site)
{
	const struct save *link = save_of(site, machine->frame_pointer);
	const struct save *way_back = save_of(site, machine->return_address);

	if (!link || !way_back || link->base != REGISTER_CFA || way_back->base != REGISTER_CFA ||
	    link->is_value || way_back->is_value ||
	    way_back->offset != (int64_t)link->offset + WORD)
		return NULL;
	return link;
}

/* Whether the frame pointer leads to the frame's own record while its function is in a call. */
static bool keeps_frame_pointer(const struct walk *walk, const struct site *site)
{
	const struct machine *machine = walk->thread->machine;
	const struct rule *rule = site->rule;

	if (rule->kind == RULE_FRAME_POINTER)
		return site->code.kind != CODE_JIT || !walk->step_foreign;
	if (rule->flags & RULE_OPTIONAL_RECORD)
		return true;

	const struct save *link = frame_record_of(machine, site);

	/* On arm64 the rule goes by the stack pointer even so. */
	return link && (machine->has_link_register || (rule->base == machine->frame_pointer &&
						       (int64_t)rule->offset + link->offset == 0));
}

/* The index in the kernel's chain of the return address in a frame record, or 0 if it has none. */
static size_t find_in_kernel_chain(const struct thread_state *thread, uint64_t record)
{
	uint64_t link, address;

	if (!register_get(&thread->registers, thread->machine->frame_pointer, &link))
		return 0;
	for (size_t i = 1; i < thread->kernel_chain_len; i++) {
		if (link == record)
			return i;
		if (!stack_copy_read(&thread->copy, link + WORD, &address) ||
		    (address ^ thread->kernel_chain[i]) & thread->machine->address_mask ||
		    !stack_copy_read(&thread->copy, link, &link))
			break;
	}
	return 0;
}

/* For a frame record that is not in the copy. The chain holds for as long as the code keeps it. */
static enum ending follow_kernel_chain(struct walk *walk, uint64_t record, enum ending otherwise)
{
	const struct thread_state *thread = walk->thread;
	size_t first = find_in_kernel_chain(thread, record);

	for (size_t i = first; first && i < thread->kernel_chain_len; i++) {
		uint64_t address = thread->kernel_chain[i] & thread->machine->address_mask;
		struct site site = site_at(walk, address - 1);

		if (site.code.kind == CODE_NONE)
			return otherwise;
		if (walk->frames->len >= MAX_FRAMES)
			return ENDING_TOO_DEEP;
		vector_add(walk->frames, (struct walked_frame){ .address = address,
								.origin = FROM_KERNEL_CHAIN });
		if (site.code.kind == CODE_AWAITED)
			return ENDING_BEHIND;
		if (site.rule->kind == RULE_ROOT)
			return ENDING_ROOT;
		if (!keeps_frame_pointer(walk, &site))
			return otherwise;
	}
	return first && thread->kernel_chain_is_cut ? ENDING_TOO_DEEP : otherwise;
}

/* Why a word is not in the copy: the stack goes on, or the address is not in the stack at all. */
static enum ending ending_beyond(const struct walk *walk, uint64_t address)
{
	const struct stack_copy *copy = &walk->thread->copy;

	if (!copy->size)
		return ENDING_NO_STACK;
	return address - copy->address < USUAL_STACK_SIZE ? ENDING_SHORT_COPY : ENDING_NO_RULE;
}

static enum ending follow_frame_record(struct walk *walk, uint64_t record)
{
	const struct thread_state *thread = walk->thread;
	const struct machine *machine = thread->machine;
	struct registers *registers = &walk->registers;
	uint64_t link;

	if (!stack_copy_read(&thread->copy, record, &link) ||
	    !stack_copy_read(&thread->copy, record + WORD, &registers->ip))
		return follow_kernel_chain(walk, record, ending_beyond(walk, record));
	if (record < registers->values[machine->stack_pointer])
		return ENDING_NO_RULE;
	registers->known = 0;
	register_set(registers, machine->frame_pointer, link);
	register_set(registers, machine->stack_pointer, record + 2 * WORD);
	/* On arm64 the record may lie anywhere in its frame, so that is only a lower bound. */
	if (machine->has_link_register)
		registers->known &= ~(1U << machine->stack_pointer);
	walk->fp_slot = record;
	walk->address_slot = record + WORD;
	return STEPPED;
}

/* A frame pointer skips no caller if no address of code lies between it and the stack pointer. */
static bool has_no_code_between(struct walk *walk, uint64_t sp, uint64_t fp)
{
	uint64_t word;

	for (uint64_t slot = sp; slot <= fp; slot += WORD)
		if (!stack_copy_read(&walk->thread->copy, slot, &word) || is_code(walk, word))
			return false;
	return sp <= fp;
}

/*
 * Interrupted code that keeps frame pointers may have no frame: in a prologue, an epilogue or a
 * leaf. These return whether that is so, and have then stepped.
 */
static bool leave_frameless_x86(struct walk *walk, uint64_t fp)
{
	const struct thread_state *thread = walk->thread;
	uint64_t *sp = &walk->registers.values[thread->machine->stack_pointer], slot = *sp, word;

	if (fp == *sp || !stack_copy_read(&thread->copy, slot, &word))
		return false;
	if (word == fp)
		slot += WORD;
	if (!stack_copy_read(&thread->copy, slot, &word) || !is_code(walk, word))
		return false;
	walk->registers.ip = word;
	walk->address_slot = slot;
	*sp = slot + WORD;
	return true;
}

/* The link register is stale if it leads back into the function itself, after a call. */
static bool leave_frameless_arm64(struct walk *walk, const struct site *site, uint64_t fp)
{
	const struct machine *machine = walk->thread->machine;
	uint64_t link, saved = 0;

	if (!register_get(&walk->registers, machine->return_address, &link))
		return false;
	link &= machine->address_mask;
	stack_copy_read(&walk->thread->copy, fp + WORD, &saved);

	struct site caller = site_at(walk, link - 1);

	if (link == (saved & machine->address_mask) || caller.code.kind == CODE_NONE ||
	    (caller.rule == site->rule && caller.code.rules == site->code.rules))
		return false;
	walk->registers.ip = link;
	walk->registers.known = 1U << machine->frame_pointer;
	return true;
}

static enum ending step_without_rule(struct walk *walk, const struct site *site,
				     enum frame_origin *origin)
{
	const struct machine *machine = walk->thread->machine;
	uint64_t sp = walk->registers.values[machine->stack_pointer], fp;

	*origin = FROM_FRAME_POINTER;
	if (!register_get(&walk->registers, machine->frame_pointer, &fp))
		return ENDING_NO_RULE;
	if (site->rule->kind != RULE_FRAME_POINTER) {
		if ((walk->was_interrupted && machine->has_link_register) ||
		    !has_no_code_between(walk, sp, fp))
			return ENDING_NO_RULE;
	} else if (walk->was_interrupted &&
		   (machine->has_link_register ? leave_frameless_arm64(walk, site, fp) :
						 leave_frameless_x86(walk, fp))) {
		*origin = FROM_OTHER_RULE;
		return STEPPED;
	} else if (!fp && machine->has_link_register && site->code.kind == CODE_FILE) {
		/* arm64's ABI ends the chain so, as Go does on a thread's own stack. */
		return ENDING_ROOT;
	}
	return follow_frame_record(walk, fp);
}

static enum ending find_cfa(const struct walk *walk, const struct site *site, uint64_t *cfa)
{
	const struct machine *machine = walk->thread->machine;
	const struct registers *registers = &walk->registers;
	const struct rule *rule = site->rule;
	uint64_t index = 0;

	if (!register_get(registers, rule->base, cfa)) {
		const struct save *link = frame_record_of(machine, site);

		/* After a step by frame pointer on arm64, which does not give the stack pointer. */
		if (rule->base != machine->stack_pointer || !link ||
		    !register_get(registers, machine->frame_pointer, cfa))
			return ENDING_NO_RULE;
		*cfa -= link->offset;
		return STEPPED;
	}
	if (rule->index != NO_REGISTER && !register_get(registers, rule->index, &index))
		return ENDING_NO_RULE;
	*cfa += rule->offset + index * WORD;
	if (rule->pushed_from && registers->ip % 16 >= rule->pushed_from)
		*cfa += WORD;
	if (rule->flags & RULE_LOADS_CFA && !stack_copy_read(&walk->thread->copy, *cfa, cfa))
		return ending_beyond(walk, *cfa);
	*cfa += rule->addend;
	return STEPPED;
}

/* Gives the registers their values in the caller. All saves go by the callee's values. */
static void restore_registers(struct walk *walk, const struct site *site, uint64_t cfa)
{
	const struct machine *machine = walk->thread->machine;
	const struct stack_copy *copy = &walk->thread->copy;
	struct registers *registers = &walk->registers;
	uint64_t values[MAX_REGISTERS + 1];
	size_t count = site->rule->nr_saves;
	uint64_t lost = 0;

	for (size_t i = 0; i < count; i++) {
		values[i] = cfa;
		if (site->saves[i].base != REGISTER_CFA &&
		    !register_get(registers, site->saves[i].base, &values[i]))
			lost |= 1ULL << i;
		values[i] += site->saves[i].offset;
	}
	register_set(registers, machine->stack_pointer, cfa);
	for (size_t i = 0; i < count; i++) {
		const struct save *save = &site->saves[i];
		bool is_way_back =
			save->number == machine->return_address || save->number == REGISTER_IP;
		uint64_t slot = save->is_value || lost >> i & 1 ? 0 : values[i], value = values[i];

		/* In an epilogue the rule outlasts the pop, which has restored the register. */
		if (slot && slot < copy->address && !is_way_back)
			continue;

		bool is_known =
			!(lost >> i & 1) && (save->is_value || stack_copy_read(copy, slot, &value));

		if (save->number == REGISTER_IP)
			registers->ip = is_known ? value : 0;
		else if (save->number < MAX_REGISTERS && is_known)
			register_set(registers, save->number, value);
		else if (save->number < MAX_REGISTERS)
			registers->known &= ~(1U << save->number);
		if (is_way_back)
			walk->address_slot = slot;
		else if (save->number == machine->frame_pointer)
			walk->fp_slot = slot;
	}
}

static enum ending follow_rule(struct walk *walk, const struct site *site,
			       enum frame_origin *origin)
{
	const struct machine *machine = walk->thread->machine;
	const struct rule *rule = site->rule;
	struct registers *registers = &walk->registers;
	uint64_t cfa, fp = 0, sp = registers->values[machine->stack_pointer], link;
	enum ending ending = find_cfa(walk, site, &cfa);
	bool is_signal = rule->flags & RULE_SIGNAL;

	if (ending != STEPPED)
		return ending;
	/* Only interrupted code can have nothing on the stack. */
	if (!is_signal && (cfa < sp || (cfa == sp && !walk->was_interrupted)))
		return ENDING_NO_RULE;
	register_get(registers, machine->frame_pointer, &fp);
	if (!walk->was_interrupted || !machine->has_link_register)
		registers->known &= ~(1U << machine->return_address);
	restore_registers(walk, site, cfa);
	if (rule->flags & RULE_OPTIONAL_RECORD && fp == cfa - 2 * WORD &&
	    stack_copy_read(&walk->thread->copy, fp, &link)) {
		register_set(registers, machine->frame_pointer, link);
		walk->fp_slot = fp;
	}
	*origin = rule->flags & RULE_LOADS_CFA	       ? FROM_OTHER_RULE :
		  rule->base == machine->stack_pointer ? FROM_STACK_POINTER :
		  rule->base == machine->frame_pointer ? FROM_FRAME_POINTER :
							 FROM_OTHER_RULE;
	if (is_signal && save_of(site, REGISTER_IP))
		return registers->ip ? STEPPED : ending_beyond(walk, walk->address_slot);
	if (register_get(registers, machine->return_address, &registers->ip))
		return registers->ip ? STEPPED : ENDING_ROOT;
	ending = ending_beyond(walk, walk->address_slot);
	return fp + WORD == walk->address_slot ? follow_kernel_chain(walk, fp, ending) : ending;
}

static enum ending step_out(struct walk *walk, const struct site *site, enum frame_origin *origin)
{
	walk->address_slot = 0;
	if (site->code.kind == CODE_AWAITED)
		return ENDING_BEHIND;
	if (site->code.kind == CODE_JIT && walk->step_foreign) {
		enum foreign_step step = walk->step_foreign(walk);

		*origin = FROM_RUNTIME;
		if (step != FOREIGN_DECLINED)
			return step == FOREIGN_STEPPED ? STEPPED : walk->ending ?: ENDING_RUNTIME;
	}
	if (site->rule->kind == RULE_ROOT)
		return ENDING_ROOT;
	if (site->rule->kind == RULE_STEP)
		return follow_rule(walk, site, origin);

	enum ending ending = step_without_rule(walk, site, origin);

	return ending == ENDING_NO_RULE && site->code.kind == CODE_MISSING ? ENDING_NO_FILE :
									     ending;
}

static void add_frame(struct walk *walk, uint64_t address, enum frame_origin origin)
{
	const struct machine *machine = walk->thread->machine;
	struct walked_frame *frame =
		vector_add(walk->frames, (struct walked_frame){ address, 0, 0, walk->address_slot,
								walk->fp_slot, origin, 0 });

	register_get(&walk->registers, machine->stack_pointer, &frame->sp);
	register_get(&walk->registers, machine->frame_pointer, &frame->fp);
}

static enum ending walk_frames(struct walk *walk)
{
	struct registers *registers = &walk->registers;
	struct site site = site_at(walk, registers->ip);
	enum frame_origin origin = FROM_REGISTERS;

	add_frame(walk, registers->ip, origin);
	if (site.code.kind == CODE_NONE)
		return ENDING_NO_MAPPING;
	for (;;) {
		enum ending ending = step_out(walk, &site, &origin);
		bool was_missing = site.code.kind == CODE_MISSING;

		if (ending != STEPPED)
			return ending;
		if (walk->frames->len >= MAX_FRAMES)
			return ENDING_TOO_DEEP;
		registers->ip &= walk->thread->machine->address_mask;
		walk->was_interrupted = site.rule->flags & RULE_SIGNAL;

		/* A signal returns to the very instruction that it stopped, not to the next one. */
		uint64_t return_address = registers->ip + walk->was_interrupted;

		site = site_at(walk, return_address - 1);
		if (site.code.kind == CODE_NONE)
			return was_missing ? ENDING_NO_FILE : ENDING_NO_RULE;
		add_frame(walk, return_address, origin);
	}
}

enum ending walk_stack(struct walk *walk)
{
	const struct stack_copy *copy = &walk->thread->copy;

	/* Each step needs the one before, so they would wait for memory one after the other. */
	for (size_t offset = 0; offset < MIN(copy->size, PREFETCHED); offset += CACHE_LINE)
		__builtin_prefetch((const char *)copy->bytes + offset);
	walk->frames->len = 0;
	walk->registers = walk->thread->registers;
	walk->was_interrupted = true;
	walk->address_slot = walk->fp_slot = 0;
	walk->ending = ENDING_UNKNOWN;
	walk->ending = walk_frames(walk);
	walk->frames->len = MIN(walk->frames->len, MAX_FRAMES);
	return walk->ending;
}

uint64_t walk_leaf_caller(struct walk *walk)
{
	const struct thread_state *thread = walk->thread;
	const struct machine *machine = thread->machine;
	struct site site = site_at(walk, thread->registers.ip);
	uint64_t link;

	if (!machine->has_link_register || site.rule->kind != RULE_STEP ||
	    save_of(&site, machine->return_address) ||
	    !register_get(&thread->registers, machine->return_address, &link) ||
	    !is_code(walk, link))
		return 0;
	return link & machine->address_mask;
}

void chain_append_frames(chain_vector *chain, const frame_vector *frames, enum ending ending)
{
	vector_reserve(chain, 1 + frames->len + MAX_ENDING_WORDS);
	if (frames->len)
		chain->items[chain->len++] = PERF_CONTEXT_USER;
	vector_for_each(frame, frames)
		chain->items[chain->len++] = frame->address;
	if (chain->len)
		chain->len += ending_encode(ending, chain->items + chain->len);
}
