#include "record/stacks/runtimes/hotspot_x86.h"

#include <sys/param.h>

#include "base/memory.h"

enum { MAX_PROLOGUE = 128, MAX_OSR_PROLOGUE = 24, MAX_ENTRY_SIZE = 1024, MAX_ADAPTER_SIZE = 256 };

struct pattern {
	const char *bytes;
	size_t size;
	size_t whole_size; /* with the operands that follow */
};

#define PATTERN(bytes, operands)                                         \
	{                                                                \
		bytes, sizeof(bytes) - 1, sizeof(bytes) - 1 + (operands) \
	}
#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)
#define FIND(code, size, bytes) \
	((const unsigned char *)memmem(code, size, bytes, sizeof(bytes) - 1))

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define RET "\xc3"
#define ADD_TO_RSP 0xc4
#define SUBTRACT_FROM_RSP 0xec

/* Writes `add rsp, N` or `sub rsp, N`, with an operand of one byte or four. Returns its size. */
static size_t encode_rsp_change(unsigned char *code, int operation, uint32_t amount, bool is_short)
{
	code[0] = 0x48;
	code[1] = is_short ? 0x83 : 0x81;
	code[2] = operation;
	memcpy(code + 3, &amount, sizeof(amount));
	return is_short ? 4 : 7;
}

/* The offset at which that instruction ends within the code, or 0. */
static size_t find_rsp_change(const unsigned char *code, size_t size, int operation,
			      uint32_t amount)
{
	for (int is_short = amount <= INT8_MAX; is_short >= 0; is_short--) {
		unsigned char wanted[7];
		size_t wanted_size = encode_rsp_change(wanted, operation, amount, is_short);
		const unsigned char *found = memmem(code, size, wanted, wanted_size);

		if (found)
			return found - code + wanted_size;
	}
	return 0;
}

/*
 * A prologue is `push rbp; [mov rbp, rsp]; sub rsp, N`, or `sub rsp, N + 8; mov [rsp + N], rbp`.
 * What comes before it leaves the stack alone.
 */
static enum frame_state state_in_prologue(struct remote *remote, const struct blob *blob,
					  uint64_t ip)
{
	unsigned char code[MAX_PROLOGUE];
	size_t done = ip - blob->entry;

	remote_read(remote, blob->entry, code, done);
	if (find_rsp_change(code, done, SUBTRACT_FROM_RSP, blob->frame_size - 16))
		return FRAME_WHOLE;

	size_t reserved = find_rsp_change(code, done, SUBTRACT_FROM_RSP, blob->frame_size - 8);

	if (reserved)
		return reserved == done ? FRAME_RESERVED : FRAME_WHOLE;
	if ((done >= 1 && code[done - 1] == 0x55) ||
	    (done >= 4 && STARTS_WITH(code + done - 4, PUSH_RBP "\x48")))
		return FRAME_PUSHED;
	return FRAME_ABSENT;
}

/* Between the removal of a frame and its `ret`, a method polls for a safepoint or an exception. */
static bool is_about_to_return(const unsigned char *code)
{
	enum { MAX_STEPS = 2 };
	static const struct pattern steps[] = {
		PATTERN("\x49\x3b\xa7", 4), /* cmp rsp, [r15 + N] */
		PATTERN("\x49\x3b\x67", 1),	PATTERN("\x0f\x87", 4), /* ja */
		PATTERN("\x85\x05", 4), /* test [rip + N], eax */
		PATTERN("\x4d\x8b\x97", 4), /* mov r10, [r15 + N] */
		PATTERN("\x4d\x8b\x57", 1),	PATTERN("\x49\xba", 8), /* mov r10, N */
		PATTERN("\x41\x85\x02", 0), /* test [r10], eax */
		PATTERN("\x49\x81\x7f\x08", 4), /* cmp [r15 + 8], N */
		PATTERN("\x49\x83\x7f\x08", 1), PATTERN("\x0f\x85", 4), /* jne */
	};

	for (int i = 0; i < MAX_STEPS; i++)
		for (size_t k = 0; k < ARRAY_SIZE(steps); k++)
			if (memcmp(code, steps[k].bytes, steps[k].size) == 0) {
				code += steps[k].whole_size;
				break;
			}
	return STARTS_WITH(code, RET);
}

enum frame_state x86_frame_state(struct remote *remote, const struct blob *blob, uint64_t ip)
{
	enum { BEFORE = 8, AFTER = 24 };
	uint64_t prologue_end =
		blob->is_osr ? blob->entry + MAX_OSR_PROLOGUE : blob->frame_complete;
	unsigned char around[BEFORE + AFTER], *code = around + BEFORE;

	if (!blob->frame_size || (ip < blob->entry && !blob->is_osr))
		return FRAME_ABSENT;
	if (ip < prologue_end && ip - blob->entry < MAX_PROLOGUE)
		return state_in_prologue(remote, blob, ip);
	remote_read(remote, ip - BEFORE, around, sizeof(around));
	if (STARTS_WITH(code, POP_RBP))
		return FRAME_PUSHED;
	/* An exception leaves by a jump. */
	if (code[-1] == 0x5d &&
	    find_rsp_change(around, BEFORE - 1, ADD_TO_RSP, blob->frame_size - 16) == BEFORE - 1)
		return FRAME_ABSENT;
	return is_about_to_return(code) ? FRAME_ABSENT : FRAME_WHOLE;
}

/* pop rax; lea r14, [rsp + ...]; push the locals; push rax; push rbp; mov rbp, rsp */
struct method_entry x86_method_entry(struct remote *remote, struct extent extent)
{
	unsigned char code[MAX_ENTRY_SIZE];
	size_t size = MIN(extent.size, sizeof(code));

	remote_read(remote, extent.start, code, size);

	const unsigned char *pop = FIND(code, size, "\x58\x4c\x8d\x74");
	const unsigned char *enter =
		pop ? FIND(pop, code + size - pop, "\x50" PUSH_RBP "\x48") : NULL;

	if (!enter)
		return (struct method_entry){ .extent = extent };
	return (struct method_entry){ extent, extent.start + (pop - code),
				      extent.start + (enter - code) };
}

bool x86_interpreter_is_entering(const struct method_entry *entry, uint64_t ip,
				 struct frameless_exit *exit)
{
	*exit = (struct frameless_exit){ ON_STACK, 0, X86_R13 };
	if (!entry->enter || ip <= entry->pop)
		return true;
	if (ip <= entry->enter + 2)
		exit->return_register = X86_RAX;
	return ip <= entry->enter + 2;
}

/* leave; pop the return address; mov rsp, the caller's; perhaps a little more; jump to it */
bool x86_interpreter_is_leaving(struct remote *remote, uint64_t ip, struct frameless_exit *exit)
{
	enum { BEFORE = 48, AFTER = 8 };
	static const struct {
		struct pattern leave, jump;
		int return_register, sp_register;
	} ways[] = {
		{ PATTERN("\xc9\x41\x5d\x48", 2), PATTERN("\x41\xff\xe5", 0), X86_R13, X86_RBX },
		{ PATTERN("\xc9\x5f\x49", 2), PATTERN("\xff\xe7", 0), X86_RDI, X86_R11 },
	};
	unsigned char around[BEFORE + AFTER];
	const unsigned char *code = around + BEFORE;

	remote_read(remote, ip - BEFORE, around, sizeof(around));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		const struct pattern *leave = &ways[i].leave, *jump = &ways[i].jump;
		const unsigned char *found =
			memmem(around, BEFORE - 1 + leave->size, leave->bytes, leave->size);

		if (!found || memmem(found, code - found, jump->bytes, jump->size))
			continue;
		*exit = (struct frameless_exit){
			.return_register = code == found + 1 ? ON_STACK : ways[i].return_register,
			.sp_register =
				code < found + leave->whole_size ? ways[i].sp_register : X86_RSP,
		};
		return true;
	}
	return false;
}

bool x86_adapter_saved_sp(struct remote *remote, const struct blob *blob, uint64_t ip)
{
	unsigned char code[MAX_ADAPTER_SIZE];
	size_t size = MIN(ip - blob->code, sizeof(code));

	remote_read(remote, ip - size, code, size);

	/* Either `pop rax; mov r13, rsp` or `lea r13, [rsp + 8]`. */
	return FIND(code, size, "\x58\x4c\x8b\xec") || FIND(code, size, "\x58\x49\x89\xe5") ||
	       FIND(code, size, "\x4c\x8d\x6c\x24\x08");
}

uint64_t x86_call_target(struct remote *remote, uint64_t return_address)
{
	unsigned char code[13];
	uint64_t far;
	int32_t distance;

	if (!remote_read(remote, return_address - sizeof(code), code, sizeof(code)))
		return 0;
	memcpy(&far, code + 2, sizeof(far));
	memcpy(&distance, code + 9, sizeof(distance));
	/* mov r10, N; call r10 */
	if (STARTS_WITH(code, "\x49\xba") && STARTS_WITH(code + 10, "\x41\xff\xd2"))
		return far;
	return code[8] == 0xe8 ? return_address + distance : 0;
}
