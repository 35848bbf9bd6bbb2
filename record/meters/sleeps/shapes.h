/* Teaches BPF to recognise stacks that have been unwound; see struct shape in bpf/offcpu.h. */
#pragma once

#include "base/map.h"
#include "record/stacks/stack.h"

enum { MAX_SHAPES = 8192 };

struct shapes {
	int map_fd;
	struct map places; /* by struct shape_key of way 0: a uint32_t, the ways in use */
	struct map taught; /* the digests of the shapes in the map */
};

void shapes_init(struct shapes *shapes, int map_fd);
void shapes_release(struct shapes *shapes);

/* True if BPF will answer `id` for this stack from now on. */
bool shapes_teach(struct shapes *shapes, const struct stack *stack, uint64_t id);
void shapes_forget(struct shapes *shapes);
