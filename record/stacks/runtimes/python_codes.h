/* The code objects that the walker has sent: their names, and their lines by position. */
#pragma once

#include "base/map.h"
#include "bpf/python.h"
#include "record/stacks/runtimes/overlay.h"

/* Workers that run one program have different fingerprints for the same code. */
struct python_code_set {
	struct map by_fingerprint, by_content;
	size_t size; /* roughly, in bytes */
};

/* The older set serves the stacks that were on their way when the newer was begun. */
struct python_codes {
	struct python_code_set newer, older;
};

struct python_codes python_codes_empty(void);
/* Leaves them empty and usable. */
void python_codes_clear(struct python_codes *codes);

bool python_codes_are_full(const struct python_codes *codes);
/* Drops the older set. What is still in use must be added again before the next call. */
void python_codes_age(struct python_codes *codes);

/* Takes a struct python_code_message and what follows it, which is untrusted. */
void python_codes_add(struct python_codes *codes, const void *message, size_t size);
bool python_codes_have(const struct python_codes *codes, uint64_t fingerprint);

/* Fills an empty overlay. False if the walk failed or one of the code objects is unknown. */
bool python_codes_resolve(const struct python_codes *codes,
			  const struct python_stack_message *stack, struct overlay *overlay);
