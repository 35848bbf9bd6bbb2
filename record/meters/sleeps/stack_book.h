/*
 * What the stack ids of bpf/offcpu.h mean.
 *
 * A stack is kept for a few intervals after its last use. That is enough, since BPF repeats its
 * chains in each interval, and a long sleep mentions its stack in each of its pieces.
 */
#pragma once

#include "base/map.h"
#include "perfdata/ending.h"

struct known_stack {
	uint64_t id;
	void *awaited_by; /* NULL unless it is a copy that the unwinder still has */
	bool has_shape; /* BPF may use the id at any time */
	uint64_t unwound_id; /* for a copy: the stack that it turned out to be */
	enum ending ending;
	uint64_t runtime_word; /* as in struct stack */
	VECTOR(uint64_t) frames; /* innermost first */
	uint64_t last_interval;
};

struct stack_book {
	struct map by_id; /* of struct known_stack * */
	size_t max_chain; /* the kernel's limit; a chain that reaches it was probably deeper */
	uint64_t interval;
	size_t len_after_sweep;
};

void stack_book_init(struct stack_book *book);
void stack_book_release(struct stack_book *book);

/* Both count as a use. A stack that is added has only its id. */
struct known_stack *stack_book_get(struct stack_book *book, uint64_t id);
/* For a copy that has been unwound, it is the resulting stack. NULL for id 0. */
const struct known_stack *stack_book_find(struct stack_book *book, uint64_t id);

/* A chain that the kernel has walked. */
void stack_book_add_chain(struct stack_book *book, uint64_t id, const void *frames, size_t count);

void stack_book_forget_shapes(struct stack_book *book);
void stack_book_end_interval(struct stack_book *book);
