/*
 * Gives the frames of a recording their rows in _frame, _symbol and binaries.
 *
 * A stack needs its frames' ids at once, but names are best asked late. So a frame gets its number
 * in the dictionary at once and its row later. Only to find out whether an earlier recording has
 * the same frame is its name asked at once.
 */
#pragma once

#include "analyze/ingest/frames.h"
#include "analyze/store/recording.h"

enum { UNNAMED_SIGNATURE = 1 };

struct named_frame {
	uint32_t symbol; /* its number in the dictionary */
	uint32_t binary; /* counted from 1 in the recording; 0 for none */
	int64_t signature; /* as in _symbol */
};

struct frame_rows *frame_rows_new(struct recording *recording, struct symbols *symbols,
				  struct frames *frames);
void frame_rows_free(struct frame_rows *rows);

/* For each frame of the recording so far, its number in the dictionary. Good until the next call.
 */
const uint32_t *frame_rows_numbers(struct frame_rows *rows);

/* Writes the rows of the frames so far. The result is by number, and good until the next call. */
const struct named_frame *frame_rows_store(struct frame_rows *rows);

/*
 * After the last record: corrects the frames that were stored before. Returns whether the symbol of
 * one has changed, which makes signatures and sums wrong.
 */
bool frame_rows_revise(struct frame_rows *rows);

/* Writes the table `binaries`, or brings it up to date. */
void frame_rows_store_binaries(struct frame_rows *rows);

/* After the last frame is stored: offers them to later recordings. */
void frame_rows_share(struct frame_rows *rows);

static inline struct cell binary_id_cell(const struct recording *recording, uint32_t binary)
{
	return int_cell_if(binary, recording->first.binary + binary - 1);
}
