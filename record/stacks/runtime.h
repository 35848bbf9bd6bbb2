/*
 * A language runtime's part in a stack. After the native walk, each runtime is asked in turn:
 *
 *	claim		on the loop's thread
 *	step, read	on the reader thread, for CLAIM_READ only
 *	finish		on the loop's thread, just before the stack is written
 *
 * There is one reader thread, so what only its hooks touch needs no lock. It alone may wait for a
 * process's memory. If it is late, `finish` gets the native frames and `was_read` false, perhaps
 * while the reader still works on its own copy of the stack, with the same runtime_data.
 */
#pragma once

#include "record/stacks/stack.h"

struct runtime;

enum claim { CLAIM_NONE, CLAIM_FINISH, CLAIM_READ };

/* All but `claim` may be NULL. */
struct runtime_ops {
	/* It may set runtime_data, and change the frames and the ending. */
	enum claim (*claim)(struct runtime *runtime, struct stack *stack);
	/* With this hook the stack is walked again, and it is the walk's step_foreign. */
	enum foreign_step (*step)(struct runtime *runtime, struct stack *stack, struct walk *walk);
	/* After that walk. Both may run again for one stack, if the walk had to wait for rules. */
	void (*read)(struct runtime *runtime, struct stack *stack);
	/* It may change the frames, up to MAX_FRAMES, and write notes. */
	void (*finish)(struct runtime *runtime, struct stack *stack, bool was_read);
	/* On the loop's thread, once neither thread needs a claimed stack's runtime_data. */
	void (*release)(struct runtime *runtime, void *runtime_data);

	/* When the reader thread has ended. If that thread hangs, it is not called. */
	void (*free)(struct runtime *runtime);
};

/* Embed it, and get back with container_of(). */
struct runtime {
	const struct runtime_ops *ops;
};
