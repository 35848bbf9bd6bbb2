#include "unwind/trace.h"

#include <sys/param.h>

#include "unwind/x86.h"

enum { WORD = 8, STEPS_PER_BYTE = 8, ROUNDS = 2, NEAR_BYTES = 16 };

/* The frame before an instruction. Sizes are in words, and leave out the return address. */
struct frame {
	uint16_t size;
	uint8_t fp_slot; /* the size just after the caller's rbp was pushed, or 0 */
	enum __attribute__((packed)) {
		UNSEEN,
		BY_SP,
		BY_FP, /* rbp points to its slot. `size` stays at that slot */
		OUTERMOST, /* there is no caller */
	} base;
};

struct path {
	size_t at;
	struct frame frame;
	bool follows_call; /* which may never return: then other code lies here */
};

typedef VECTOR(struct path) path_vector;

struct tracer {
	struct code_bytes code;
	struct frame *frames; /* by offset */
	enum __attribute__((packed)) { CALLED = 1, IN_TRIAL = 2 } * marks; /* the same */
	struct map never_return; /* a set of the offsets that calls lead to, also beyond the code */
	size_t steps_left;

	/* The current trial. Paths after calls go last, since they are the doubtful ones. */
	VECTOR(uint32_t) visited;
	path_vector branches, returns;
	bool is_confirmed;
	bool has_aligned_call, has_unaligned_call;
};

static struct x86_instruction decode(const struct tracer *tracer, size_t at)
{
	return x86_decode(tracer->code.bytes + at, tracer->code.size - at);
}

static bool are_equal(struct frame a, struct frame b)
{
	return a.size == b.size && a.fp_slot == b.fp_slot && a.base == b.base;
}

enum outcome { GOES_ON, ENDS, CONTRADICTS };

static enum outcome grow(struct frame *frame, int64_t bytes)
{
	int64_t size = frame->size + bytes / WORD;

	if (size < 0)
		return CONTRADICTS;
	frame->size = size;
	if (size < frame->fp_slot)
		frame->fp_slot = 0;
	return bytes % WORD || size > UINT16_MAX ? ENDS : GOES_ON;
}

static enum outcome change_frame(struct frame *frame, struct x86_instruction instruction)
{
	if (frame->base == BY_FP &&
	    (instruction.effect == X86_POPS_FP || instruction.effect == X86_LEAVES)) {
		frame->base = BY_SP;
		return grow(frame, -WORD);
	}
	if (frame->base != BY_SP)
		return GOES_ON;
	switch (instruction.effect) {
	case X86_PUSHES_FP:
		if (!frame->fp_slot && frame->size >= UINT8_MAX)
			return ENDS;
		frame->fp_slot = frame->fp_slot ?: frame->size + 1;
		return grow(frame, WORD);
	case X86_POPS_FP:
	case X86_GROWS_STACK:
		return grow(frame, instruction.operand);
	case X86_STORES_FP:
		if (!frame->fp_slot && frame->size <= UINT8_MAX && instruction.operand >= 0 &&
		    instruction.operand / WORD < frame->size)
			frame->fp_slot = frame->size - instruction.operand / WORD;
		return GOES_ON;
	case X86_COPIES_SP_TO_FP:
		if (frame->fp_slot && frame->fp_slot == frame->size)
			frame->base = BY_FP;
		return GOES_ON;
	case X86_SETS_SP:
	case X86_LEAVES:
		return ENDS;
	default:
		return GOES_ON;
	}
}

/* The ABI aligns the stack to 16 bytes at a call. A function obeys that at all calls or at none. */
static enum outcome pass_call(struct tracer *tracer, struct path path, bool may_return)
{
	if (path.frame.base == BY_SP)
		*(path.frame.size % 2 ? &tracer->has_aligned_call : &tracer->has_unaligned_call) =
			true;
	path.follows_call = true;
	if (may_return)
		vector_add(&tracer->returns, path);
	return tracer->has_aligned_call && tracer->has_unaligned_call ? CONTRADICTS : ENDS;
}

static enum outcome leave_function(struct tracer *tracer, struct frame frame)
{
	tracer->is_confirmed = true;
	return frame.base == BY_SP && !frame.size ? ENDS : CONTRADICTS;
}

/* Only a new thread may drop its caller's rbp, just after clone(). The ABI asks it to. */
static enum outcome clear_fp(const struct tracer *tracer, struct path *path)
{
	size_t near = MIN(path->at, NEAR_BYTES);

	if (path->frame.base != BY_SP || path->frame.fp_slot)
		return GOES_ON;
	path->frame = (struct frame){ .base = OUTERMOST };
	return memmem(tracer->code.bytes + path->at - near, near, "\x0f\x05", 2) ? GOES_ON :
										   CONTRADICTS;
}

static enum outcome execute(struct tracer *tracer, struct path *path)
{
	struct x86_instruction instruction = decode(tracer, path->at);

	path->at += instruction.size;
	path->follows_call &= instruction.effect == X86_PADDING;
	switch (instruction.effect) {
	case X86_INVALID:
		return CONTRADICTS;
	case X86_CALLS:
		return pass_call(
			tracer, *path,
			!map_find_u64(&tracer->never_return, path->at + instruction.operand));
	case X86_CALLS_POINTER:
		return pass_call(tracer, *path, true);
	case X86_BRANCHES:
		vector_add(&tracer->branches,
			   (struct path){ path->at + instruction.operand, path->frame, false });
		return GOES_ON;
	case X86_JUMPS:
		path->at += instruction.operand;
		if (path->frame.base == OUTERMOST)
			return ENDS;
		return path->at < tracer->code.size ? GOES_ON : leave_function(tracer, path->frame);
	case X86_RETURNS:
		return leave_function(tracer, path->frame);
	case X86_CLEARS_FP:
		return clear_fp(tracer, path);
	case X86_JUMPS_POINTER:
	case X86_TRAPS:
		return ENDS;
	default:
		return change_frame(&path->frame, instruction);
	}
}

static enum outcome step(struct tracer *tracer, struct path *path)
{
	if (path->at >= tracer->code.size ||
	    (path->follows_call && tracer->marks[path->at] & CALLED))
		return ENDS;

	struct frame *known = &tracer->frames[path->at];

	if (known->base != UNSEEN && !are_equal(*known, path->frame))
		return path->follows_call ? ENDS : CONTRADICTS;
	if (known->base != UNSEEN) {
		tracer->is_confirmed |=
			!(tracer->marks[path->at] & IN_TRIAL) && !path->follows_call;
		return ENDS;
	}
	if (!tracer->steps_left)
		return CONTRADICTS;
	tracer->steps_left--;
	*known = path->frame;
	tracer->marks[path->at] |= IN_TRIAL;
	vector_add(&tracer->visited, path->at);
	return execute(tracer, path);
}

static bool paths_agree(struct tracer *tracer, struct path path)
{
	for (size_t next_return = 0;;) {
		enum outcome outcome = step(tracer, &path);

		if (outcome == CONTRADICTS)
			return false;
		if (outcome == GOES_ON)
			continue;
		if (tracer->branches.len)
			path = tracer->branches.items[--tracer->branches.len];
		else if (next_return < tracer->returns.len)
			path = tracer->returns.items[next_return++];
		else
			return true;
	}
}

static bool try_frame(struct tracer *tracer, size_t at, struct frame frame)
{
	bool is_start = frame.base == BY_SP && !frame.size;

	tracer->visited.len = tracer->branches.len = tracer->returns.len = 0;
	tracer->has_aligned_call = tracer->has_unaligned_call = false;
	tracer->is_confirmed = false;

	bool stands = paths_agree(tracer, (struct path){ at, frame, false });

	/* In the middle of a function, an empty frame would put the calls out of alignment. */
	if (is_start && !(tracer->marks[at] & CALLED))
		stands &= !tracer->has_unaligned_call &&
			  (tracer->is_confirmed || tracer->has_aligned_call);
	else if (!is_start && frame.base != OUTERMOST)
		stands &= tracer->is_confirmed;
	vector_for_each(visited, &tracer->visited) {
		tracer->marks[*visited] &= ~IN_TRIAL;
		if (!stands)
			tracer->frames[*visited].base = UNSEEN;
	}
	return stands;
}

struct call {
	size_t target, next;
};

/* A call that comes just before another function shows that its target never returns. */
static void study_calls(struct tracer *tracer)
{
	SCOPED(vector_release) VECTOR(struct call) calls = { 0 };

	for (size_t at = 0; at < tracer->code.size;) {
		struct x86_instruction instruction = decode(tracer, at);
		size_t end = at + instruction.size, target = end + instruction.operand;

		if (instruction.effect == X86_PADDING && calls.len &&
		    calls.items[calls.len - 1].next == at)
			calls.items[calls.len - 1].next = end;
		if (instruction.effect == X86_CALLS)
			vector_add(&calls, (struct call){ target, end });
		if (instruction.effect == X86_CALLS && target < tracer->code.size)
			tracer->marks[target] |= CALLED;
		at = end;
	}
	vector_for_each(call, &calls)
		if (call->next < tracer->code.size && tracer->marks[call->next] & CALLED)
			map_get_u64(&tracer->never_return, call->target, NULL);
}

static bool may_be_last(enum x86_effect effect)
{
	return effect == X86_INVALID || (effect >= X86_CALLS && effect != X86_BRANCHES);
}

static void try_unseen(struct tracer *tracer)
{
	struct frame at_switch = { .base = UNSEEN };
	bool may_start = true;

	for (size_t at = 0; at < tracer->code.size;) {
		struct x86_instruction instruction = decode(tracer, at);

		/* Zeros fill the room between sections. */
		if (may_start && !tracer->code.bytes[at])
			instruction = (struct x86_instruction){ X86_PADDING, 1, 0 };
		if (instruction.effect != X86_PADDING) {
			if (may_start && tracer->frames[at].base == UNSEEN &&
			    !try_frame(tracer, at, (struct frame){ .base = BY_SP }) &&
			    at_switch.size)
				try_frame(tracer, at, at_switch);
			may_start = may_be_last(instruction.effect);
		}
		if (instruction.effect == X86_JUMPS_POINTER && tracer->frames[at].size &&
		    tracer->frames[at].base != UNSEEN)
			at_switch = tracer->frames[at];
		at += instruction.size;
	}
}

static rule_number rule_of(struct draft *draft, struct frame frame)
{
	/* rbx and r12 to r15, whose places in the frame are not followed */
	static const uint8_t preserved[] = { 3, 12, 13, 14, 15 };
	const struct machine *machine = draft->machine;
	struct draft_rule rule = draft_rule_from_sp(draft, (frame.size + 1) * WORD);

	if (frame.base == OUTERMOST)
		return RULE_ROOT;
	if (frame.base == BY_FP)
		rule.rule.base = machine->frame_pointer;
	draft_rule_save(&rule, machine->return_address, REGISTER_CFA, -WORD);
	if (frame.fp_slot)
		draft_rule_save(&rule, machine->frame_pointer, REGISTER_CFA,
				-(frame.fp_slot + 1) * WORD);
	for (size_t i = 0; frame.size && i < ARRAY_SIZE(preserved); i++)
		draft_rule_save(&rule, preserved[i], NO_REGISTER, 0);
	return draft_number(draft, &rule);
}

static void add_rows(struct draft *draft, const struct tracer *tracer, rule_number otherwise)
{
	struct frame before = { .base = UNSEEN };

	draft_add_row(draft, tracer->code.address, otherwise);
	for (size_t at = 0; at < tracer->code.size;) {
		struct frame frame = tracer->frames[at];
		bool is_seen = frame.base != UNSEEN;

		if (is_seen ? !are_equal(frame, before) : before.base != UNSEEN)
			draft_add_row(draft, tracer->code.address + at,
				      is_seen ? rule_of(draft, frame) : otherwise);
		before = frame;
		at += is_seen ? decode(tracer, at).size : 1;
	}
}

void trace_add_rows(struct draft *draft, struct code_bytes code, uint64_t entry_point,
		    rule_number otherwise)
{
	struct tracer tracer = {
		code,
		xcalloc(code.size, sizeof(*tracer.frames)),
		xcalloc(code.size, sizeof(*tracer.marks)),
		.never_return = MAP_OF(char),
		.steps_left = code.size * STEPS_PER_BYTE,
	};

	study_calls(&tracer);
	if (entry_point - code.address < code.size)
		try_frame(&tracer, entry_point - code.address, (struct frame){ .base = OUTERMOST });
	/* The first round may run on past a call that never returns. The second mends that. */
	for (int round = 0; round < ROUNDS; round++)
		try_unseen(&tracer);
	add_rows(draft, &tracer, otherwise);
	vector_release(&tracer.visited);
	vector_release(&tracer.branches);
	vector_release(&tracer.returns);
	map_clear(&tracer.never_return);
	free(tracer.marks);
	free(tracer.frames);
}
