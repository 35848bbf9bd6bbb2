#include "record/stacks/roots.h"

#include "base/text.h"
#include "record/stacks/spaces.h"

static bool is_in_libc(const struct code_space *space, uint64_t return_address)
{
	const struct code_range *range = code_space_range_at(space, return_address - 1);
	const char *name = range && range->file ? basename(range->file->mapping.path) : "";

	return text_after(name, "libc.so") || text_after(name, "libc-");
}

static void learn(const struct stack *stack, struct root_frames *roots)
{
	const struct walked_frame *frames = stack->frames.items + stack->frames.len;
	struct root_frames seen = { 1, { frames[-1].address } };

	/* The innermost frame is no return address. */
	while (seen.count + 1 < stack->frames.len &&
	       is_in_libc(stack->space, frames[-1 - (long)seen.count].address)) {
		if (seen.count == MAX_ROOT_FRAMES)
			return;
		seen.addresses[seen.count] = frames[-1 - (long)seen.count].address;
		seen.count++;
	}
	/* Only a stack that goes on into the program shows where the library's part ends. */
	if (seen.count > 1 && seen.count + 1 < stack->frames.len)
		*roots = seen;
}

static void lend(struct stack *stack, const struct root_frames *roots)
{
	const struct walked_frame *last = &stack->frames.items[stack->frames.len - 1];

	if (!roots->count || last->address != roots->addresses[roots->count - 1] ||
	    stack->frames.len + roots->count > MAX_FRAMES)
		return;
	for (size_t i = roots->count - 1; i--;)
		vector_add(&stack->frames, (struct walked_frame){ .address = roots->addresses[i],
								  .origin = FROM_KERNEL_CHAIN });
	stack->ending = ENDING_ROOT;
}

void roots_share(struct stack *stack)
{
	if (!stack->space || !stack->frames.len)
		return;

	struct root_frames *roots = &stack->space->roots[stack->tid != stack->pid];

	if (stack->ending == ENDING_ROOT && !roots->count)
		learn(stack, roots);
	else if (stack->ending == ENDING_SHORT_COPY)
		lend(stack, roots);
}
