#include "record/stacks/runtimes/overlay.h"

#include "base/map.h"

struct function *function_new(const struct function_family *family, const char *name,
			      const char *file)
{
	size_t name_size = strlen(name) + 1, file_size = strlen(file) + 1;
	struct function *function = xcalloc(1, sizeof(*function) + name_size + file_size);

	function->references = 1;
	function->family = family;
	memcpy(function->name, name, name_size);
	function->file = memcpy(function->name + name_size, file, file_size);
	function->hash = digest_of(function->name, name_size + file_size, (uintptr_t)family).low;
	return function;
}

struct function *function_share(struct function *function)
{
	__atomic_add_fetch(&function->references, 1, __ATOMIC_RELAXED);
	return function;
}

void function_put(struct function *function)
{
	if (function && __atomic_sub_fetch(&function->references, 1, __ATOMIC_ACQ_REL) == 0)
		free(function);
}

void overlay_add(struct overlay *overlay, struct function *function, uint32_t line, uint32_t place)
{
	vector_add(&overlay->frames,
		   (struct overlay_frame){ function_share(function), line, place });
}

void overlay_cut(struct overlay *overlay, uint32_t place)
{
	while (overlay->frames.len && overlay->frames.items[overlay->frames.len - 1].place >= place)
		function_put(overlay->frames.items[--overlay->frames.len].function);
}

void overlay_release(struct overlay *overlay)
{
	overlay_cut(overlay, 0);
	vector_release(&overlay->frames);
}

/* The index of the first frame in the loop from `index` on, or else the stack's length. */
static size_t next_run(const struct interpreter_loop *loop, const struct native_stack *native,
		       size_t index)
{
	for (; index < native->len; index++) {
		uint64_t address = native->addresses[index] - (index > 0);

		if (extent_has(loop->parts[0], address) || extent_has(loop->parts[1], address))
			return index;
	}
	return native->len;
}

static size_t count_runs(const struct interpreter_loop *loop, const struct native_stack *native)
{
	size_t count = 0;

	for (size_t i = next_run(loop, native, 0); i < native->len;
	     i = next_run(loop, native, i + 1))
		count++;
	return count;
}

bool overlay_place(const struct overlay *overlay, const struct native_stack *native,
		   placed_frames *placed)
{
	const struct interpreter_loop *loop = &overlay->loop;

	placed->len = 0;
	if (!loop->parts[0].size) {
		vector_append(placed, overlay->frames.items, overlay->frames.len);
		return !placed->len || placed->items[placed->len - 1].place < native->len;
	}

	size_t nr_native = count_runs(loop, native), index = next_run(loop, native, 0);
	bool is_whole = native->reaches_root && !loop->is_cut;
	uint32_t run = 0;

	if (!nr_native || (native->reaches_root && nr_native < loop->nr_runs))
		return false;
	if (is_whole && nr_native == loop->nr_runs + 1) {
		/* The innermost loop has not linked its first frame yet, or has unlinked it. */
		index = next_run(loop, native, index + 1);
	} else if (native->addresses[0] - loop->parts[0].start < loop->unsure_size) {
		if (!is_whole)
			return false;
		index = next_run(loop, native, index + 1);
		run = 1;
	}
	vector_for_each(frame, &overlay->frames) {
		if (frame->place < run)
			continue;
		for (; run < frame->place; run++)
			index = next_run(loop, native, index + 1);
		vector_add(placed, (struct overlay_frame){ frame->function, frame->line, index });
	}
	return true;
}
