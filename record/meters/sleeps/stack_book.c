#include "record/meters/sleeps/stack_book.h"

#include <sys/param.h>

#include "bpf/offcpu.h"
#include "record/events/open.h"

enum { KEPT_INTERVALS = 4, NOT_WORTH_SWEEPING = 1024 };

void stack_book_init(struct stack_book *book)
{
	*book = (struct stack_book){
		.by_id = MAP_OF(struct known_stack *),
		.max_chain = MIN(perf_setting("max_stack", MAX_CHAIN), MAX_CHAIN),
	};
}

static void free_stack(struct known_stack *stack)
{
	vector_release(&stack->frames);
	free(stack);
}

void stack_book_release(struct stack_book *book)
{
	map_for_each(struct known_stack *, stack, &book->by_id)
		free_stack(*stack);
	map_clear(&book->by_id);
}

struct known_stack *stack_book_get(struct stack_book *book, uint64_t id)
{
	struct known_stack **stack = map_get_u64(&book->by_id, id, NULL);

	if (!*stack)
		*stack = xmemdup(&(struct known_stack){ .id = id }, sizeof(**stack));
	(*stack)->last_interval = book->interval;
	return *stack;
}

const struct known_stack *stack_book_find(struct stack_book *book, uint64_t id)
{
	if (!id)
		return NULL;

	struct known_stack *stack = stack_book_get(book, id);

	if ((id & STACK_KIND_MASK) == STACK_THINNED && !stack->frames.len) {
		vector_add(&stack->frames, id & ~STACK_KIND_MASK);
		stack->ending = ENDING_THINNED;
	}
	return stack->unwound_id ? stack_book_get(book, stack->unwound_id) : stack;
}

void stack_book_add_chain(struct stack_book *book, uint64_t id, const void *frames, size_t count)
{
	struct known_stack *stack = stack_book_get(book, id);

	if (stack->frames.len)
		return;
	vector_append(&stack->frames, frames, count);
	stack->ending = count >= book->max_chain ? ENDING_TOO_DEEP : ENDING_UNKNOWN;
}

void stack_book_forget_shapes(struct stack_book *book)
{
	map_for_each(struct known_stack *, stack, &book->by_id)
		if (EXCHANGE((*stack)->has_shape, false))
			(*stack)->last_interval = book->interval;
}

void stack_book_end_interval(struct stack_book *book)
{
	struct map kept = MAP_OF(struct known_stack *);

	book->interval++;
	if (book->by_id.len < 2 * book->len_after_sweep + NOT_WORTH_SWEEPING)
		return;
	map_for_each(struct known_stack *, slot, &book->by_id) {
		struct known_stack *stack = *slot;

		if (stack->awaited_by || stack->has_shape ||
		    book->interval - stack->last_interval <= KEPT_INTERVALS)
			*(struct known_stack **)map_get_u64(&kept, stack->id, NULL) = stack;
		else
			free_stack(stack);
	}
	map_clear(&book->by_id);
	book->by_id = kept;
	book->len_after_sweep = kept.len;
}
