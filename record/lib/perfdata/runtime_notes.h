/* The body of a NOTE_RUNTIME_STACK. docs/format.md describes it. */
#pragma once

#include <stdint.h>

enum { MAX_RUNTIME_FRAMES = 2048 }; /* in one stack */

struct runtime_stack_head {
	uint32_t tid;
	uint32_t known_frame; /* or 0 */
	uint32_t first_id; /* of the entries, which count up from it */
	uint32_t entry_size; /* in bytes; readers pass over what they do not know */
};

struct runtime_frame_entry {
	uint32_t function; /* the id of a NOTE_RUNTIME_FUNCTION */
	uint32_t line; /* or 0 */
	/* The outermost user frame of the chain is 1. 0 lies beyond it, in a chain that is cut. */
	uint32_t position;
};
