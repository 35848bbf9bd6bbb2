/*
 * An address space: mappings that do not overlap.
 *
 * A space never changes. Mapping something gives a new one that shares all but a few nodes with the
 * old, so a fork costs nothing, a mapping costs log n, and processes forked from one parent have
 * the very same space, and so the same cached stacks, until one of them maps something. NULL is
 * empty.
 */
#pragma once

#include <stdint.h>

struct jit_view;
struct mapped_code;

struct mapping {
	uint64_t start, last; /* inclusive, so that a mapping can reach the top */
	uint64_t base; /* an address less this is the offset in the binary */
	struct mapped_code *code; /* NULL for a hole */
	uint64_t key; /* by which cgrec's notes refer to it */
};

struct space;

/* Takes the reference to `space` over. The mapping replaces what it overlaps. */
struct space *space_map(struct space *space, struct mapping mapping, uint64_t serial);
struct space *space_share(struct space *space);
void space_put(struct space *space);

const struct mapping *space_find(const struct space *space, uint64_t address);

/* What was given to the space_map() that made it: the caller keeps these unique. 0 if empty. */
uint64_t space_serial(const struct space *space);

/* The names of JIT code are those of one process at one time. Later mappings keep the view. */
struct space *space_set_view(struct space *space, const struct jit_view *view, uint64_t serial);
const struct jit_view *space_view(const struct space *space);

void space_visit(const struct space *space, void (*visit)(const struct mapping *, void *),
		 void *context);
