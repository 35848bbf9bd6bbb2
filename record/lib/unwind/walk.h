/*
 * The unwinder: from registers and a copy of a stack to return addresses. cgrec runs it while it
 * records, and cganalyze on recordings that hold the copies.
 *
 * Each step follows the rule of the code's table. Code without rules is left by its frame pointer
 * where that cannot skip a caller. Where the copy runs out, the walk goes on along the kernel's
 * frame-pointer chain if the two provably meet. Only addresses of code become frames, so a wrong
 * step cannot pass stack data on.
 */
#pragma once

#include "base/vector.h"
#include "perfdata/ending.h"
#include "unwind/machine.h"

enum { MAX_FRAMES = 1024 };

struct rule_table;

/* What lies at an address. */
struct code {
	enum code_kind {
		CODE_NONE, /* nothing executable */
		CODE_JIT, /* anonymous memory */
		CODE_FILE, /* the other members apply */
		CODE_MISSING, /* a file whose rules cannot be had */
		CODE_AWAITED, /* a file whose rules have not come yet: ENDING_BEHIND */
	} kind;
	const struct rule_table *rules;
	uint64_t offset; /* in the file */
};

/* How a frame was reached from its callee. */
enum frame_origin {
	FROM_REGISTERS, /* the innermost frame */
	FROM_STACK_POINTER, /* by a rule that adds a constant to the stack pointer */
	FROM_FRAME_POINTER, /* by a rule that adds one to the frame pointer, or by a frame record */
	FROM_OTHER_RULE, /* as for a signal or a realigned stack */
	FROM_KERNEL_CHAIN, /* beyond the copy: only the address is known */
	FROM_RUNTIME,
};

struct walked_frame {
	uint64_t address; /* as in a call chain: the ip, then return addresses */
	uint64_t sp, fp; /* in this frame; 0 if unknown */
	/* The addresses in the stack that `address` and `fp` were read from, or else 0. */
	uint64_t address_slot, fp_slot;
	enum frame_origin origin;
	uint64_t runtime_slot; /* of one more word that tells a runtime's frames apart, or 0 */
};

typedef VECTOR(struct walked_frame) frame_vector;
typedef VECTOR(uint64_t) chain_vector;

/* Appends the user part of a call chain: PERF_CONTEXT_USER, the frames and the ending. */
void chain_append_frames(chain_vector *chain, const frame_vector *frames, enum ending ending);

struct thread_state {
	const struct machine *machine;
	struct registers registers;
	struct stack_copy copy;
	/* The user part of the kernel's chain, from the ip on. It may be empty. */
	const uint64_t *kernel_chain;
	size_t kernel_chain_len;
	bool kernel_chain_is_cut; /* by kernel.perf_event_max_stack */
};

struct walk;

enum foreign_step {
	FOREIGN_DECLINED, /* the walk takes its own step */
	FOREIGN_STEPPED, /* walk->registers are the caller's, and its ip is the return address */
	FOREIGN_ENDED, /* walk->ending is set */
};

struct walk {
	/* The caller sets these. */
	const struct thread_state *thread;
	struct code (*find)(struct walk *walk, uint64_t address);
	/*
	 * May be NULL. Leaves the last of `frames`, which lies in CODE_JIT. It may change that
	 * frame and add more for the same code, such as inlined callers.
	 */
	enum foreign_step (*step_foreign)(struct walk *walk);
	frame_vector *frames; /* is emptied first */

	/* These describe the last of `frames`. */
	struct registers registers;
	bool was_interrupted; /* its ip is no return address: it may be in a prologue */
	uint64_t address_slot, fp_slot; /* a foreign step may set them for the caller's frame */

	enum ending ending;
};

/* Fills in walk->frames, innermost first, and returns the ending. */
enum ending walk_stack(struct walk *walk);

/*
 * For a thread with registers but no copy, on a machine with a link register: the return address
 * that the kernel's chain lacks because the innermost function has no frame record, or 0.
 */
uint64_t walk_leaf_caller(struct walk *walk);
