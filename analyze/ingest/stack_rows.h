/*
 * Gives each distinct list of frames one row.
 *
 * Stacks differ mostly near their innermost end. So the outer frames, in whole multiples of
 * TRUNK_STEP, are stored once as a trunk, and a stack's own row has only the twig that is left:
 *
 *	innermost | twig: 0 to 7 frames | trunk: 0, 8, 16, ... frames
 */
#pragma once

#include "analyze/store/recording.h"

#define NO_FRAME UINT32_MAX

/* Frames are counted from the recording's first frame id. */
struct frame_list {
	const uint32_t *frames; /* that of the ip or NO_FRAME, then the stack, innermost first */
	size_t len; /* at least 2 */
	struct digest whole, trunk; /* set by stack_rows_expect() */
};

struct stack_rows *stack_rows_new(struct recording *recording);
void stack_rows_free(struct stack_rows *rows);

/* Call this for many lists before stack_rows_get() for any, so that their cache misses overlap. */
void stack_rows_expect(const struct stack_rows *rows, struct frame_list *list);

/* The stack, counted from the recording's first stack id. */
uint32_t stack_rows_get(struct stack_rows *rows, const struct frame_list *list);
