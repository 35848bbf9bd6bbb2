/* One user stack on its way through the recorder's unwinder. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "unwind/walk.h"

#define STACK_PATIENCE_NS (4 * NSEC_PER_SEC)

enum { USUAL_FRAMES = 48 }; /* room for so many spares most stacks a reallocation */

struct code_space;

struct stack {
	/* What was captured. */
	uint32_t pid, tid, cpu;
	uint64_t time_ns;
	bool is_off_cpu;
	struct thread_state thread;

	/* The result. */
	frame_vector frames;
	enum ending ending;
	uint64_t runtime_word; /* what a runtime adds to tell off-CPU stacks apart, or 0 */

	struct code_space *space; /* the process's code at that time, or NULL */
	void *runtime_data; /* belongs to the runtime that claimed the stack */
};

/* The stack is good until it returns. It may write samples and notes. */
typedef void stack_callback(void *context, const struct stack *stack);

/*
 * Equal for two stacks only if they are of one process, with no exec between them and no code
 * replaced by other code. 0 if the process is unknown.
 */
uint64_t stack_space_id(const struct stack *stack);

/* As chain_append_frames(). */
void stack_append_chain(const struct stack *stack, chain_vector *chain);
