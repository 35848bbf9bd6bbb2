/* The distinct places that stacks lead through, and at the end their names. */
#pragma once

#include "analyze/store/recording.h"
#include "analyze/symbols/symbols.h"

enum frame_role {
	FRAME_EXACT, /* the address of the instruction itself */
	FRAME_RETURN, /* the address after a call */
	FRAME_KERNEL_RETURN, /* the same, or where an interrupt came */
	FRAME_CUT, /* no place: the mark at which a stack was cut */
};

/* Consecutive frame ids: the functions inlined at a place, innermost first, then the real one. */
struct frame_run {
	uint32_t first, count; /* counted from the recording's first frame id */
};

struct frames *frames_new(struct recording *recording, struct symbols *symbols, bool with_inlines);
void frames_free(struct frames *frames);

struct frame_query {
	struct place place;
	enum frame_role role;
	struct digest key; /* set by frames_expect() */
};

/* Call this for many queries before frames_get() for any, so that their cache misses overlap. */
void frames_expect(const struct frames *frames, struct frame_query *query);
struct frame_run frames_get(struct frames *frames, const struct frame_query *query);

/* Names all frames, and writes the tables _frame, _symbol and binaries. */
void frames_finish(struct frames *frames);

/* After frames_finish(): the symbol, counted from the recording's first symbol id. */
uint32_t frames_symbol(const struct frames *frames, uint32_t frame);
