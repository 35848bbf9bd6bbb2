#include "record/stacks/runtimes/hotspot_step.h"

#include "base/text.h"
#include "record/stacks/runtimes/hotspot_layout.h"

enum { WORD = 8, MAX_CODELETS = 1024, MAX_STUB_WORDS = 48, MAX_STUB_SIZE = 1 << 14 };
enum { CALL_STUB_REACH = 64 }; /* so near its return address, the call stub has its frame */

struct step {
	struct hotspot *hotspot;
	struct remote *remote;
	struct walk *walk;
	struct java_stack *stack;
	uint64_t time_ns;
	uint32_t place;
	uint64_t ip, sp, bp;
	bool is_beyond_copy;

	/* The caller's. */
	uint64_t return_address, caller_sp, caller_bp;
};

void hotspot_init(struct hotspot *hotspot, struct remote remote)
{
	*hotspot = (struct hotspot){
		.vm.remote = remote,
		.code = { .vm = &hotspot->vm, .methods = NO_JAVA_METHODS },
		.call_stub = function_new(&java_stub_family, "call_stub", ""),
	};
}

void hotspot_release(struct hotspot *hotspot)
{
	java_code_clear(&hotspot->code);
	function_put(hotspot->call_stub);
	vector_release(&hotspot->entries);
	hotspot_vm_release(&hotspot->vm);
}

/* 0 if it is not in the copy. */
static uint64_t stack_word(struct step *step, uint64_t address)
{
	uint64_t word = 0;

	if (!stack_copy_read(&step->walk->thread->copy, address, &word))
		step->is_beyond_copy |= address > step->sp;
	return word;
}

static uint64_t register_or_zero(const struct step *step, unsigned int number)
{
	uint64_t value = 0;

	register_get(&step->walk->registers, number, &value);
	return value;
}

/* The return address is in this slot. With `has_bp`, the caller's rbp is just below it. */
static void leave_by_slot(struct step *step, uint64_t slot, bool has_bp)
{
	step->return_address = stack_word(step, slot);
	step->caller_sp = slot + WORD;
	step->caller_bp = has_bp ? stack_word(step, slot - WORD) : step->bp;
	step->walk->address_slot = slot;
	step->walk->fp_slot = has_bp ? slot - WORD : 0;
}

static void leave_frameless(struct step *step, struct frameless_exit exit)
{
	leave_by_slot(step, step->sp + exit.depth, false);
	if (exit.return_register != ON_STACK)
		step->return_address = register_or_zero(step, exit.return_register);
	if (exit.sp_register != ON_STACK)
		step->caller_sp = register_or_zero(step, exit.sp_register);
}

static const struct java_method *method_at(struct step *step, uint64_t address)
{
	return java_methods_get(&step->hotspot->code.methods, &step->hotspot->vm, address,
				step->time_ns);
}

static bool is_certain(struct step *step, uint64_t since_ns)
{
	bool is_certain = java_is_certain(&step->hotspot->vm, since_ns, step->time_ns);

	step->stack->has_doubt |= !is_certain;
	return is_certain;
}

/* False if there is no method, and no unloading explains that. */
static bool name_frame(struct step *step, const struct java_method *method, uint32_t line)
{
	if (!is_certain(step, method ? method->since_ns : UINT64_MAX))
		return true;
	if (method)
		overlay_add(&step->stack->overlay, method->function, line, step->place);
	return method;
}

/* Which inlined method an instruction belongs to is recorded only for calls. */
static bool leave_interrupted_method(struct step *step, const struct blob *blob)
{
	if (blob->kind == BLOB_COMPILED && step->ip >= blob->stubs) {
		/* The method has called one of its own trampolines. */
		leave_by_slot(step, step->sp, false);
		return extent_has(blob->extent, step->return_address);
	}

	enum frame_state state = x86_frame_state(step->remote, blob, step->ip);
	uint64_t depth = state == FRAME_ABSENT ? 0 :
			 state == FRAME_PUSHED ? WORD :
						 blob->frame_size - WORD;

	leave_by_slot(step, step->sp + depth, state == FRAME_PUSHED || state == FRAME_WHOLE);
	/* Nothing proves that an instruction belonged to code that has just replaced other code. */
	if (blob->found_ns > step->time_ns &&
	    (blob->replaced_other || step->hotspot->vm.unloaded_ns > step->time_ns)) {
		step->stack->has_doubt = true;
		return true;
	}
	return name_frame(step, method_at(step, blob->method), 0);
}

static bool callee_is_java(const struct step *step)
{
	const struct overlay *overlay = &step->stack->overlay;
	const struct overlay_frame *callee =
		overlay->frames.len ? &overlay->frames.items[overlay->frames.len - 1] : NULL;

	return callee && callee->place + 1 == step->place &&
	       callee->function->family == &java_method_family;
}

static bool leave_calling_method(struct step *step, struct blob *blob)
{
	const struct call_site *site;
	uint64_t address = step->ip;

	leave_by_slot(step, step->sp + blob->frame_size - WORD, true);
	if (blob->kind == BLOB_NATIVE)
		return name_frame(step, method_at(step, blob->method), 0);
	if (address == blob->deopt_handlers[0] || address == blob->deopt_handlers[1]) {
		uint64_t slot = step->sp + blob->original_pc_offset;

		step->walk->frames->items[step->place].runtime_slot = slot;
		address = stack_word(step, slot);
	}
	switch (java_code_site(&step->hotspot->code, blob, address, step->time_ns, &site)) {
	case SITE_FOUND:
		if (is_certain(step, site->since_ns))
			vector_for_each(frame, &site->overlay.frames)
				overlay_add(&step->stack->overlay, frame->function, frame->line,
					    step->place);
		return true;
	case SITE_NOT_A_CALL:
		/* A call of a helper that cannot stop at a safepoint has no record. */
		return !callee_is_java(step) && x86_call_target(step->remote, address) &&
		       name_frame(step, method_at(step, blob->method), 0);
	default:
		return name_frame(step, NULL, 0);
	}
}

static void read_method_entries(struct hotspot *hotspot)
{
	struct hotspot_vm *vm = &hotspot->vm;
	uint64_t queue = vm_read(vm, 0, vm->fields.interpreter);
	uint64_t codelet = vm_read(vm, queue, vm->fields.queue_buffer);
	uint64_t end = codelet + vm_read(vm, queue, vm->fields.queue_end);

	for (int i = 0; i < MAX_CODELETS && codelet < end; i++) {
		struct extent extent = { codelet, vm_read(vm, codelet, vm->fields.codelet_size) };
		char name[32];

		remote_text(&vm->remote, vm_read(vm, codelet, vm->fields.codelet_name), name,
			    sizeof(name));
		if (text_after(name, "method entry point"))
			vector_add(&hotspot->entries, x86_method_entry(&vm->remote, extent));
		codelet += extent.size;
	}
	if (!remote_check(&vm->remote))
		hotspot->entries.len = 0;
}

static const struct method_entry *method_entry_at(struct hotspot *hotspot, uint64_t ip)
{
	if (!hotspot->entries.len)
		read_method_entries(hotspot);
	vector_for_each(entry, &hotspot->entries)
		if (extent_has(entry->extent, ip))
			return entry;
	return NULL;
}

static bool name_interpreted(struct step *step, uint64_t bytecode_slot)
{
	uint64_t address = stack_word(step, step->bp - METHOD_SLOT);
	uint64_t position = stack_word(step, bytecode_slot);
	const struct java_method *method = address ? method_at(step, address) : NULL;

	step->walk->frames->items[step->place].runtime_slot = bytecode_slot;
	if (!method || !method->bytecode.size)
		return name_frame(step, method, 0);
	if (!extent_has(method->bytecode, position))
		return name_frame(step, NULL, 0);
	/* The frame's own copy is brought up to date only for calls. */
	if (step->walk->was_interrupted &&
	    extent_has(method->bytecode, register_or_zero(step, X86_R13)))
		position = register_or_zero(step, X86_R13);
	return name_frame(step, method,
			  java_method_line(method, position - method->bytecode.start));
}

static void name_stub(struct step *step, struct function *stub)
{
	if (stub)
		overlay_add(&step->stack->overlay, stub, 0, step->place);
}

static bool leave_interpreter(struct step *step, const struct blob *blob)
{
	bool is_jdk_8 = step->hotspot->vm.fields.single_heap.size;
	uint64_t bytecode_slot = step->bp - (is_jdk_8 ? BYTECODE_SLOT_OF_JDK_8 : BYTECODE_SLOT);
	const struct method_entry *entry = NULL;
	struct frameless_exit exit;

	if (step->walk->was_interrupted) {
		entry = method_entry_at(step->hotspot, step->ip);
		if (entry && x86_interpreter_is_entering(entry, step->ip, &exit)) {
			leave_frameless(step, exit);
			if (step->ip == entry->enter + 2)
				step->caller_bp = stack_word(step, step->sp);
			return name_frame(step, method_at(step, register_or_zero(step, X86_RBX)),
					  0);
		}
		if (x86_interpreter_is_leaving(step->remote, step->ip, &exit)) {
			leave_frameless(step, exit);
			name_stub(step, blob->stub);
			return true;
		}
	}
	if (step->bp < step->sp)
		return false;
	/* An adapter may have extended the caller's frame, so its stack pointer is kept apart. */
	leave_by_slot(step, step->bp + WORD, true);
	step->caller_sp = step->sp == step->bp ? register_or_zero(step, X86_R13) :
						 stack_word(step, step->bp - SENDER_SP_SLOT);
	if (step->sp > bytecode_slot)
		return entry &&
		       name_frame(step, method_at(step, register_or_zero(step, X86_RBX)), 0);
	return name_interpreted(step, bytecode_slot);
}

/* Whether Java code may return to this address. It invalidates the current blob. */
static bool is_java_return(struct step *step, uint64_t address)
{
	struct java_code *code = &step->hotspot->code;
	struct blob *blob = java_code_blob(code, address, step->time_ns);
	const struct call_site *site;

	return blob &&
	       (blob->kind == BLOB_INTERPRETER || address == step->hotspot->call_stub_return ||
		(blob->kind == BLOB_COMPILED &&
		 java_code_site(code, blob, address, step->time_ns, &site) == SITE_FOUND));
}

/* While it moves the arguments, an adapter has the return address in rax. */
static bool leave_adapter(struct step *step, const struct blob *blob)
{
	bool saved_sp = x86_adapter_saved_sp(step->remote, blob, step->ip);
	bool is_in_rax = is_java_return(step, register_or_zero(step, X86_RAX)) &&
			 (saved_sp || !is_java_return(step, stack_word(step, step->sp)));

	leave_frameless(step, (struct frameless_exit){ is_in_rax ? X86_RAX : ON_STACK, 0,
						       saved_sp ? X86_R13 : ON_STACK });
	return is_java_return(step, step->return_address);
}

/* Whether the word in a slot follows a call that can have led to this place in a stub. */
static bool slot_called_stub(struct step *step, const struct blob *blob, uint64_t slot)
{
	uint64_t address = 0;

	stack_copy_read(&step->walk->thread->copy, slot, &address);

	uint64_t target = hotspot_vm_heap_at(&step->hotspot->vm, address) ?
				  x86_call_target(step->remote, address) :
				  0;

	remote_check(step->remote);
	return extent_has(blob->extent, target) && step->ip - target < MAX_STUB_SIZE;
}

/* Stubs are written by hand, each with a frame of its own kind, so the call into it is sought. */
static bool leave_stub(struct step *step, const struct blob *blob)
{
	if (blob->frame_size && !step->walk->was_interrupted) {
		leave_by_slot(step, step->sp + blob->frame_size - WORD, true);
		return true;
	}
	if (step->bp >= step->sp && slot_called_stub(step, blob, step->bp + WORD)) {
		leave_by_slot(step, step->bp + WORD, true);
		return true;
	}
	for (uint64_t i = 0; i < MAX_STUB_WORDS; i++)
		if (slot_called_stub(step, blob, step->sp + i * WORD)) {
			leave_by_slot(step, step->sp + i * WORD, false);
			return true;
		}
	return false;
}

static bool leave_blob(struct step *step, struct blob *blob)
{
	bool was_interrupted = step->walk->was_interrupted;

	if (blob->kind != BLOB_INTERPRETER)
		name_stub(step, blob->stub);
	switch (blob->kind) {
	case BLOB_COMPILED:
	case BLOB_NATIVE:
		return was_interrupted ? leave_interrupted_method(step, blob) :
					 blob->frame_size && leave_calling_method(step, blob);
	case BLOB_INTERPRETER:
		return leave_interpreter(step, blob);
	case BLOB_DISPATCH:
	case BLOB_HELPER:
		leave_by_slot(step, step->sp, false);
		return was_interrupted;
	case BLOB_ADAPTER:
		return was_interrupted && leave_adapter(step, blob);
	default:
		return leave_stub(step, blob);
	}
}

/* The JVM calls Java through one stub, which has an ordinary frame. */
static bool is_in_call_stub(const struct step *step)
{
	uint64_t distance = step->hotspot->call_stub_return - step->ip;

	return distance <= (step->walk->was_interrupted ? CALL_STUB_REACH : 0);
}

static enum foreign_step end_walk(struct step *step, bool frame_is_sound)
{
	struct walk *walk = step->walk;

	/* A wrong step before this one may have led here. */
	if (!frame_is_sound && !step->is_beyond_copy) {
		overlay_cut(&step->stack->overlay, step->place);
		walk->frames->len -= step->place > 0;
	}
	walk->ending = step->is_beyond_copy ? ENDING_SHORT_COPY : ENDING_RUNTIME;
	return FOREIGN_ENDED;
}

enum foreign_step hotspot_step(struct hotspot *hotspot, struct walk *walk, uint64_t time_ns,
			       struct java_stack *stack)
{
	struct hotspot_vm *vm = &hotspot->vm;
	struct step step = { hotspot,
			     &vm->remote,
			     walk,
			     stack,
			     time_ns,
			     .place = walk->frames->len - 1,
			     .ip = walk->registers.ip };

	overlay_cut(&stack->overlay, step.place);
	if (!hotspot_vm_heap_at(vm, step.ip))
		return FOREIGN_DECLINED;
	step.sp = register_or_zero(&step, X86_RSP);
	step.bp = register_or_zero(&step, X86_RBP);
	remote_check(step.remote);
	hotspot_vm_catch_up(vm, time_ns);
	java_code_trim(&hotspot->code);
	if (!hotspot->call_stub_return)
		hotspot->call_stub_return = vm_read(vm, 0, vm->fields.call_stub_return);

	bool leaves_java = is_in_call_stub(&step);

	if (leaves_java) {
		name_stub(&step, hotspot->call_stub);
		leave_by_slot(&step, step.bp + WORD, true);
	} else {
		struct blob *blob = java_code_blob(&hotspot->code, step.ip, time_ns);

		leaves_java = blob && blob->kind == BLOB_HELPER;
		if (!blob || !leave_blob(&step, blob))
			return end_walk(&step, false);
	}
	/* Only the innermost frame can have given up its return address already. */
	if (!remote_check(step.remote) || !step.return_address ||
	    step.caller_sp < step.sp + !walk->was_interrupted ||
	    leaves_java == (hotspot_vm_heap_at(vm, step.return_address) != NULL))
		return end_walk(&step, true);
	walk->registers = (struct registers){ .ip = step.return_address };
	register_set(&walk->registers, X86_RSP, step.caller_sp);
	register_set(&walk->registers, X86_RBP, step.caller_bp);
	return FOREIGN_STEPPED;
}
