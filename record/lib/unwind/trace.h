/*
 * Rules for x86-64 code that has none, such as musl or hand-written assembly, from its
 * instructions.
 *
 * Nothing says where its functions begin. So each instruction that no other leads to is tried as a
 * beginning, or as a case of the last `switch`, and all paths from it are followed with the size of
 * the frame. A trial stands only if no two paths disagree, and if something confirms it: a return
 * with an empty frame, a meeting with code that is known, or a call that leads to its start.
 */
#pragma once

#include "unwind/draft.h"

struct code_bytes {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

/* Adds rows to the draft's layer. Code that stays in doubt gets the rule `otherwise`. */
void trace_add_rows(struct draft *draft, struct code_bytes code, uint64_t entry_point,
		    rule_number otherwise);
