#include "analyze/export/shapes.h"

#include <sys/param.h>

#include "base/numbering.h"

/* Writes the stack's names after those that are kept, and returns their digest. */
static struct digest spell(struct shapes *shapes, const struct stacks *stacks,
			   const struct stored_stack *stack, const uint32_t *name_of_frame)
{
	size_t count = stack_depth(stack);

	vector_reserve(&shapes->names, count + 1);

	uint32_t *names = shapes->names.items + shapes->names.len;

	for (size_t depth = 0; depth < count; depth++)
		names[count - 1 - depth] = name_of_frame[stacks_link(stacks, stack, depth)];
	return digest_of(names, count * sizeof(*names), 0);
}

static void keep(struct shapes *shapes, uint32_t depth)
{
	vector_add(&shapes->all, (struct shape){ .depth = depth, .number = shapes->all.len });
	shapes->names.len += depth;
}

static void find_distinct(struct shapes *shapes, const struct stacks *stacks,
			  const uint32_t *name_of_frame)
{
	SCOPED(numbering_release) struct numbering numbering = { 0 };
	struct digest keys[NUMBERING_BATCH];

	for (size_t first = 0; first < stacks->stacks.len; first += NUMBERING_BATCH) {
		const struct stored_stack *batch = stacks->stacks.items + first;
		size_t count = MIN(stacks->stacks.len - first, NUMBERING_BATCH);

		for (size_t i = 0; i < count; i++)
			keys[i] = spell(shapes, stacks, &batch[i], name_of_frame);
		numbering_get_many(&numbering, keys, count, shapes->of_stack + first);
		for (size_t i = 0; i < count; i++) {
			if (shapes->of_stack[first + i] < shapes->all.len)
				continue;
			spell(shapes, stacks, &batch[i], name_of_frame);
			keep(shapes, stack_depth(&batch[i]));
		}
	}
}

static int compare_shapes(const void *left, const void *right)
{
	const struct shape *a = left, *b = right;
	uint32_t at = shapes_shared(a, b);

	return at < a->depth && at < b->depth ? COMPARE(a->names[at], b->names[at]) :
						COMPARE(a->depth, b->depth);
}

struct shapes shapes_of(const struct stacks *stacks, const uint32_t *name_of_frame)
{
	struct shapes shapes = { .of_stack = xcalloc(stacks->stacks.len, sizeof(uint32_t)) };

	find_distinct(&shapes, stacks, name_of_frame);

	const uint32_t *names = shapes.names.items;
	AUTO_FREE uint32_t *places = xcalloc(shapes.all.len, sizeof(uint32_t));

	vector_for_each(shape, &shapes.all)
		shape->names = EXCHANGE(names, names + shape->depth);
	vector_sort(&shapes.all, compare_shapes);
	for (size_t i = 0; i < shapes.all.len; i++)
		places[shapes.all.items[i].number] = i;
	for (size_t i = 0; i < stacks->stacks.len; i++)
		shapes.of_stack[i] = places[shapes.of_stack[i]];
	return shapes;
}

void shapes_release(struct shapes *shapes)
{
	vector_release(&shapes->all);
	vector_release(&shapes->names);
	free(shapes->of_stack);
}
