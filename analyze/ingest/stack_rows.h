/*
 * Gives each distinct list of frames one row.
 *
 * Stacks differ mostly near their innermost end. So the outer frames, in whole multiples of
 * TRUNK_STEP, are stored once as a trunk, and a stack's own row has only the twig that is left:
 *
 *	innermost | twig: 0 to 7 frames | trunk: 0, 8, 16, ... frames
 *
 * A stack gets its number at once. Its row waits for stack_rows_store(), since it needs names.
 */
#pragma once

#include "analyze/ingest/frame_rows.h"
#include "perfdata/ending.h"

#define NO_STACK UINT32_MAX

struct frame_list {
	/*
	 * That of the ip or NO_FRAME, then the stack, innermost first. They are frames of the
	 * recording, until stack_rows_expect() makes them numbers in the dictionary.
	 */
	uint32_t *frames;
	size_t len; /* at least 2 */
	enum ending ending;
	struct digest whole, trunk; /* set by stack_rows_expect() */
};

struct stack_rows *stack_rows_new(struct recording *recording, struct frame_rows *frames);
void stack_rows_free(struct stack_rows *rows);

/* Call this for many lists before stack_rows_get() for any, so that their cache misses overlap. */
void stack_rows_expect(struct stack_rows *rows, struct frame_list *list);

/* The stack's number in the dictionary. */
uint32_t stack_rows_get(struct stack_rows *rows, const struct frame_list *list);

/* NULL for NO_STACK. */
struct cell stack_rows_id(const struct stack_rows *rows, uint32_t number);

/* Whether so many stacks wait that they should be stored. */
bool stack_rows_is_crowded(const struct stack_rows *rows);

/* What many stacks have in common, and reports sum by. Binaries are as in struct named_frame. */
struct stack_traits {
	uint32_t ending, outermost_binary;
	uint32_t is_first_unnamed; /* that frame then lies in unnamed[0] */
	uint32_t nr_unnamed;
	uint32_t unnamed[]; /* the binaries in which it has an unnamed frame */
};

#define NO_SYMBOL UINT32_MAX

struct stack_summary {
	uint32_t symbol; /* at the ip, or NO_SYMBOL */
	uint32_t traits; /* for stack_rows_traits() */
};

/* Writes the stacks so far and their frames. The result is by number, and good until the next call.
 */
const struct stack_summary *stack_rows_store(struct stack_rows *rows);
const struct stack_traits *stack_rows_traits(const struct stack_rows *rows, uint32_t number);

/* After frames were renamed: makes the signatures of this recording's stacks rule nothing out. */
void stack_rows_void_signatures(struct stack_rows *rows);
