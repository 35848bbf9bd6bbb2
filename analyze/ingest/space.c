/* A treap with shared, counted nodes. A node that has one owner is changed in place. */
#include "analyze/ingest/space.h"

#include "base/map.h"
#include "base/memory.h"

struct space {
	struct mapping mapping;
	struct space *lower, *higher;
	uint32_t priority, references;
	/* These two are of use only in a root. */
	uint64_t serial;
	const struct jit_view *view;
};

struct space *space_share(struct space *space)
{
	if (space)
		space->references++;
	return space;
}

void space_put(struct space *space)
{
	if (!space || --space->references)
		return;
	space_put(space->lower);
	space_put(space->higher);
	free(space);
}

static struct space *new_node(struct mapping mapping)
{
	struct space *node = NEW(struct space);

	node->mapping = mapping;
	node->priority = digest_of(&mapping.start, sizeof(mapping.start), 0).low;
	node->references = 1;
	return node;
}

/* Trades a reference for a node that may be changed. */
static struct space *own(struct space *node)
{
	if (node->references == 1)
		return node;

	struct space *copy = xmemdup(node, sizeof(*node));

	node->references--;
	copy->references = 1;
	space_share(copy->lower);
	space_share(copy->higher);
	return copy;
}

/* Into the mappings that start below `address`, and the others. */
static void split(struct space *node, uint64_t address, struct space **below, struct space **rest)
{
	if (!node) {
		*below = *rest = NULL;
		return;
	}
	node = own(node);
	if (node->mapping.start < address) {
		split(node->higher, address, &node->higher, rest);
		*below = node;
	} else {
		split(node->lower, address, below, &node->lower);
		*rest = node;
	}
}

static struct space *join(struct space *lower, struct space *higher)
{
	if (!lower || !higher)
		return lower ? lower : higher;
	if (lower->priority > higher->priority) {
		lower = own(lower);
		lower->higher = join(lower->higher, higher);
		return lower;
	}
	higher = own(higher);
	higher->lower = join(lower, higher->lower);
	return higher;
}

/* Splits at an address, cutting the mapping that lies across it in two. */
static void cut(struct space *space, uint64_t address, struct space **below, struct space **rest)
{
	split(space, address, below, rest);

	/* The split has made this side of the lower part our own. */
	struct space *highest = *below;

	while (highest && highest->higher)
		highest = highest->higher;
	if (!highest || highest->mapping.last < address)
		return;

	struct mapping remainder = highest->mapping;

	remainder.start = address;
	highest->mapping.last = address - 1;
	*rest = join(new_node(remainder), *rest);
}

struct space *space_map(struct space *space, struct mapping mapping, uint64_t serial)
{
	const struct jit_view *view = space_view(space);
	struct space *below, *covered, *above = NULL;

	cut(space, mapping.start, &below, &covered);
	if (mapping.last != UINT64_MAX)
		cut(covered, mapping.last + 1, &covered, &above);
	space_put(covered);
	return space_set_view(join(join(below, new_node(mapping)), above), view, serial);
}

struct space *space_set_view(struct space *space, const struct jit_view *view, uint64_t serial)
{
	space = own(space);
	space->view = view;
	space->serial = serial;
	return space;
}

const struct jit_view *space_view(const struct space *space)
{
	return space ? space->view : NULL;
}

void space_visit(const struct space *space, void (*visit)(const struct mapping *, void *),
		 void *context)
{
	for (; space; space = space->higher) {
		space_visit(space->lower, visit, context);
		if (space->mapping.code)
			visit(&space->mapping, context);
	}
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	while (space && (address < space->mapping.start || address > space->mapping.last))
		space = address < space->mapping.start ? space->lower : space->higher;
	return space && space->mapping.code ? &space->mapping : NULL;
}

uint64_t space_serial(const struct space *space)
{
	return space ? space->serial : 0;
}
