#include "record/stacks/stack.h"

#include "record/stacks/spaces.h"

uint64_t stack_space_id(const struct stack *stack)
{
	return stack->space ? stack->space->id : 0;
}

void stack_append_chain(const struct stack *stack, chain_vector *chain)
{
	chain_append_frames(chain, &stack->frames, stack->ending);
}
