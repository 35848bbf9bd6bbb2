/*
 * How a call chain ends: at its thread's root, or short of it for some reason.
 *
 * cgrec says it with context markers after the last frame. To perf, they are changes of context
 * that lead nowhere. docs/format.md has the table.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The numbers are part of the file format. */
enum ending {
	ENDING_UNKNOWN, /* the chain does not say */
	ENDING_TOO_DEEP, /* it has as many frames as a chain may have */
	ENDING_ROOT,
	ENDING_FRAME_POINTERS, /* the stack was not copied, and the kernel's chain proves no root */
	ENDING_BEHIND, /* the unwinder could not keep up, or the rules did not come in time */
	ENDING_SHORT_COPY, /* the outer frames lay beyond the bytes that were copied */
	ENDING_NO_RULE, /* the last frame has neither an unwind rule nor a proven frame pointer */
	ENDING_NO_FILE, /* the last frame's file could not be opened or parsed */
	ENDING_NO_MAPPING, /* no known mapping holds the sampled address */
	ENDING_NO_STACK, /* the kernel could not read the stack at all */
	ENDING_RUNTIME, /* a frame of a language runtime failed a check, or was gone */
	ENDING_THINNED, /* a sleep in a storm of switches got no copy: only its ip is known */
	NR_ENDINGS,
};

enum { MAX_ENDING_WORDS = NR_ENDINGS };

/* As in the column stacks.ending. NULL for ENDING_UNKNOWN. */
const char *ending_name(enum ending ending);

/* Writes the markers, at most MAX_ENDING_WORDS, and returns how many. */
size_t ending_encode(enum ending ending, uint64_t *words);
/* Reads the end of a whole chain in this machine's byte order. */
enum ending ending_of_chain(const uint64_t *chain, size_t len);
