/*
 * Some stacks of a database, in memory: a stack lists frames, a frame lies in a symbol, and a
 * symbol in a binary. Only the rows that those stacks need are read, in one pass over each table.
 * That is many times faster than asking the view `stack_frames` stack by stack. Texts are as
 * stored, so untrusted, and NULL where unknown.
 */
#pragma once

#include "analyze/query/id_set.h"
#include "analyze/store/database.h"
#include "base/map.h"

struct stored_binary {
	int64_t id;
	const char *dso, *build_id, *runtime;
};

struct stored_symbol {
	int64_t id;
	const struct stored_binary *binary;
	const char *name;
	const char *kind; /* kernel, native, python, java or jit */
	const char *label; /* for people: the name, else FILE+0xSTART, [FILE] or [unknown] */
};

struct stored_frame {
	const struct stored_symbol *symbol;
	uint64_t offset;
	const char *file;
	uint32_t line;
	bool inlined; /* into the next frame of a stack */
};

/* A part of stacks.links. */
struct link_range {
	uint32_t start, len;
};

/* The inner frames are its own. The outer ones are a trunk that it shares with others. */
struct stored_stack {
	struct link_range own, trunk;
};

struct stacks {
	VECTOR(struct stored_binary) binaries;
	VECTOR(struct stored_symbol) symbols;
	VECTOR(struct stored_frame) frames;
	VECTOR(struct stored_stack) stacks; /* the first is empty */
	/* The rest is private. */
	VECTOR(uint32_t) links; /* indexes into `frames` */
	struct id_set ids;
	struct map texts; /* equal texts are one pointer */
};

/* `kind` is a value of --frames. Code of no known kind is native. */
bool frame_has_kind(const struct stored_frame *frame, const char *kind);

/* Takes `ids` over. The stacks have only the frames of the `kind`, unless that is NULL. */
struct stacks *stacks_read(sqlite3 *db, const char *kind, struct id_set *ids, struct error *err);
void stacks_free(struct stacks *stacks);
DEFINE_AUTO(struct stacks *, stacks_free)

/* Frees the stacks' lists of frames, which are most of the memory. stacks_index() still works. */
void stacks_forget_links(struct stacks *stacks);

/* Of an id that was asked for. NO_ID has the empty stack. */
static inline size_t stacks_index(const struct stacks *stacks, int64_t stack_id)
{
	return stack_id == NO_ID ? 0 : 1 + id_set_rank(&stacks->ids, stack_id);
}

static inline const struct stored_stack *stacks_find(const struct stacks *stacks, int64_t stack_id)
{
	return &stacks->stacks.items[stacks_index(stacks, stack_id)];
}

static inline uint32_t stack_depth(const struct stored_stack *stack)
{
	return stack->own.len + stack->trunk.len;
}

/* An index into `frames`. Depth 0 is the innermost. */
static inline uint32_t stacks_link(const struct stacks *stacks, const struct stored_stack *stack,
				   size_t depth)
{
	return stacks->links
		.items[depth < stack->own.len ? stack->own.start + depth :
						stack->trunk.start + depth - stack->own.len];
}

static inline const struct stored_frame *
stacks_frame(const struct stacks *stacks, const struct stored_stack *stack, size_t depth)
{
	return &stacks->frames.items[stacks_link(stacks, stack, depth)];
}
