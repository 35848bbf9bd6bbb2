#include "record/meters/sleeps/shapes.h"

#include <bpf/bpf.h>

#include "bpf/offcpu.h"

void shapes_init(struct shapes *shapes, int map_fd)
{
	*shapes = (struct shapes){ map_fd, MAP_OF(uint32_t), MAP_OF(char) };
}

void shapes_release(struct shapes *shapes)
{
	map_clear(&shapes->places);
	map_clear(&shapes->taught);
}

/* With another ending, a later copy of the same stack may get further. */
static bool is_final(enum ending ending)
{
	return ending == ENDING_ROOT || ending == ENDING_TOO_DEEP || ending == ENDING_SHORT_COPY ||
	       ending == ENDING_NO_RULE || ending == ENDING_NO_FILE;
}

static bool add_slot(struct shape *shape, const struct stack_copy *copy, uint64_t address,
		     bool is_relative)
{
	uint64_t offset = address - copy->address, word;

	if (shape->nr_slots == MAX_SLOTS || offset % sizeof(word) ||
	    !stack_copy_read(copy, address, &word))
		return false;
	word -= is_relative ? copy->address : 0;
	shape->slots[shape->nr_slots++] = offset << SLOT_VALUE_BITS | (word & SLOT_VALUE_MASK) |
					  (is_relative ? SLOT_IS_RELATIVE : 0);
	return true;
}

static bool add_caller(struct shape *shape, const struct stack *stack, size_t index)
{
	const struct walked_frame *frame = &stack->frames.items[index];

	if (frame->address_slot)
		return add_slot(shape, &stack->thread.copy, frame->address_slot, false);
	if (frame->origin == FROM_RUNTIME) /* inlined into its callee */
		return true;
	if (index > 1 || frame->origin == FROM_KERNEL_CHAIN ||
	    !stack->thread.machine->has_link_register)
		return false;
	shape->link_register =
		stack->thread.registers.values[stack->thread.machine->return_address] &
		SLOT_VALUE_MASK;
	return true;
}

/*
 * A return address decides the size of the next frame, and so where the next return address is.
 * Only a frame that is found by its frame pointer can vary in size, so that pointer is a slot too.
 */
static bool find_slots(struct shape *shape, const struct stack *stack)
{
	const struct thread_state *thread = &stack->thread;
	bool needs_frame_pointer = false;

	for (size_t i = stack->frames.len; i--;) {
		const struct walked_frame *frame = &stack->frames.items[i];

		if (needs_frame_pointer && frame->fp_slot) {
			if (!add_slot(shape, &thread->copy, frame->fp_slot, true))
				return false;
			needs_frame_pointer = false;
		}
		if (i && !add_caller(shape, stack, i))
			return false;
		if (frame->runtime_slot &&
		    !add_slot(shape, &thread->copy, frame->runtime_slot, false))
			return false;
		needs_frame_pointer |= frame->origin == FROM_FRAME_POINTER;
	}
	if (needs_frame_pointer)
		shape->frame_pointer = thread->registers.values[thread->machine->frame_pointer] -
				       thread->copy.address;
	return true;
}

/* Stacks differ most near their top, so a mismatch is found early. */
static int compare_slots(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Takes sorted slots. A gap as large as a page may hold one that is not in memory. */
static uint32_t size_to_read(const struct shape *shape)
{
	uint32_t size = 0;

	for (uint32_t i = 0; i < shape->nr_slots; i++) {
		uint32_t offset = (shape->slots[i] & ~SLOT_IS_RELATIVE) >> SLOT_VALUE_BITS;

		if (offset >= size + COPY_PAGE_SIZE)
			return 0;
		size = offset + sizeof(uint64_t);
	}
	return size;
}

bool shapes_teach(struct shapes *shapes, const struct stack *stack, uint64_t id)
{
	struct shape_key key = { stack->thread.registers.ip,
				 stack->thread.copy.address & DEPTH_MASK, 0 };
	struct shape shape = {
		.id = id,
		.frame_pointer = ANY_FRAME_POINTER,
		/* Forked workers share their shapes, as long as these are mere addresses. */
		.pid = stack->ending == ENDING_ROOT && !stack->runtime_word ? 0 : stack->pid,
	};

	if (!is_final(stack->ending) || !find_slots(&shape, stack))
		return false;
	qsort(shape.slots, shape.nr_slots, sizeof(*shape.slots), compare_slots);
	shape.size = size_to_read(&shape);

	struct digest digest = digest_of(
		&shape, offsetof(struct shape, slots) + shape.nr_slots * sizeof(*shape.slots),
		key.depth);

	if (map_find(&shapes->taught, &digest, sizeof(digest)))
		return true;

	uint32_t *ways = map_get(&shapes->places, &key, sizeof(key), NULL);

	key.way = *ways;
	if (key.way == SHAPES_PER_PLACE ||
	    bpf_map_update_elem(shapes->map_fd, &key, &shape, BPF_ANY) < 0)
		return false;
	++*ways;
	map_get(&shapes->taught, &digest, sizeof(digest), NULL);
	return true;
}

void shapes_forget(struct shapes *shapes)
{
	map_for_each(uint32_t, ways, &shapes->places) {
		struct shape_key key = *(const struct shape_key *)map_key(&shapes->places, ways);

		for (; key.way < *ways; key.way++)
			bpf_map_delete_elem(shapes->map_fd, &key);
	}
	shapes_release(shapes);
}
