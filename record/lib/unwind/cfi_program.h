/* The instructions of call frame information, which change a rule from address to address. */
#pragma once

#include "base/cursor.h"
#include "unwind/draft.h"

struct cfi_state {
	struct rule rule; /* RULE_NONE while the CFA has a form that a rule cannot hold */
	uint32_t saved; /* a bit for each register that has a save */
	uint64_t saves_hash; /* the sum of the hashes of those saves */
	struct save saves[MAX_REGISTERS];
};

/* What the functions of one common information entry share. */
struct cfi_program {
	uint64_t code_factor;
	int64_t data_factor;
	struct cfi_state initial;
};

/* Runs the initial instructions. The factors are set. */
bool cfi_program_start(struct cfi_program *program, struct draft *draft, bool is_signal,
		       struct cursor instructions);
/* Adds the rows of one function. */
void cfi_program_run(const struct cfi_program *program, struct draft *draft, uint64_t start,
		     uint64_t end, struct cursor instructions);

uint64_t cursor_uleb128(struct cursor *cursor, const char *what);
int64_t cursor_sleb128(struct cursor *cursor, const char *what);
