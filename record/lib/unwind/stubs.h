/* Rules for code that comes without any, found by looking at its instructions. */
#pragma once

#include "unwind/trace.h"

enum { MAX_TRACED_BYTES = 8 << 20 }; /* of one segment */

/* Adds a layer for a section of PLT stubs. lld and mold write no rules for theirs. */
void stubs_add_plt(struct draft *draft, struct code_bytes section);

/*
 * Adds layers for what still has no rule in a segment: the first function of a thread or a
 * coroutine, the return from a signal, and whatever trace.h or a frame pointer explains.
 */
void stubs_add_gaps(struct draft *draft, struct code_bytes segment, uint64_t entry_point);
