/*
 * Keeps the rows of NOTE_SLEEPS until their samples come. Notes are read in file order and samples
 * in time order, so a row is a round or two ahead.
 */
#pragma once

#include "base/map.h"
#include "perfdata/note.h"
#include "perfdata/sample.h"
#include "perfdata/sched_rows.h"

struct noted_sleep {
	struct sleep_row row;
	char waker_comm[sizeof(((struct sleep_row *)0)->waker_comm) + 1];
	uint64_t *waker_chain; /* row.chain_len words in our byte order */
};

struct sleep_notes {
	/* When a sample is later than all rows of the older set, the newer one takes its place. */
	struct noted_sleeps {
		struct map by_sample; /* of struct noted_sleep */
		uint64_t latest_ns;
	} older, newer;
};

void sleep_notes_init(struct sleep_notes *notes);
void sleep_notes_release(struct sleep_notes *notes);

int sleep_notes_add(struct sleep_notes *notes, const struct note *note, struct error *cause);

/* NULL if the sample has no row. The result is good until the next call. */
const struct noted_sleep *sleep_notes_find(struct sleep_notes *notes, const struct sample *sample);
