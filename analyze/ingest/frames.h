/* The distinct places that stacks lead through, and what is at each. frame_rows.h stores them. */
#pragma once

#include "analyze/symbols/runtime_code.h"
#include "analyze/symbols/symbols.h"

enum frame_role {
	FRAME_EXACT, /* the address of the instruction itself */
	FRAME_RETURN, /* the address after a call */
	FRAME_KERNEL_RETURN, /* the same, or where an interrupt came */
	FRAME_CUT, /* no place: the mark at which a stack was cut */
};

/* Consecutive frames: the functions inlined at a place, innermost first, then the real one. */
struct frame_run {
	uint32_t first, count; /* frames are numbered from 0 in each recording */
};

struct frames *frames_new(struct symbols *symbols, const struct runtime_code *runtimes,
			  bool with_inlines);
void frames_free(struct frames *frames);

struct frame_query {
	struct place place;
	enum frame_role role;
	/* A Python or Java function, or 0. Only FRAME_EXACT has a place then, for samples.ip. */
	uint32_t runtime_site;
	struct digest key; /* set by frames_expect() */
};

/* Call this for many queries before frames_get() for any, so that their cache misses overlap. */
void frames_expect(const struct frames *frames, struct frame_query *query);
struct frame_run frames_get(struct frames *frames, const struct frame_query *query);

uint32_t frames_count(const struct frames *frames);
/* NULL if it lies in none. */
struct binary *frames_binary(const struct frames *frames, uint32_t frame);

/* For a frame in a binary: the name of the real function there, or NULL. */
const char *frames_function_name(struct frames *frames, uint32_t frame);

/* The columns of stack_frames. Texts may be NULL. */
struct frame_description {
	struct binary *binary; /* NULL if it lies in none */
	const char *name;
	const char *kind; /* NULL: the one that goes with the binary's kind */
	bool has_offset, has_start, is_inlined;
	uint64_t offset, start; /* `start` is that of an unnamed function */
	const char *file;
	unsigned int line;
};

/*
 * What the records so far say about a frame. It is asked when the frame is stored, and again after
 * the last record if the answer may have changed.
 */
struct frame_description frames_describe(struct frames *frames, uint32_t frame);
bool frames_may_have_changed(const struct frames *frames, uint32_t frame);

/* Whether no later record can change the answer. Only such frames are shared between recordings. */
bool frames_is_settled(const struct frames *frames, uint32_t frame);
