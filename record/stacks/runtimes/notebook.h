/*
 * What all runtimes share on the loop's thread: it writes their overlays as notes, and keeps those
 * of sleeping threads until their samples are written. docs/format.md describes the notes.
 */
#pragma once

#include "base/diagnostics.h"
#include "perfdata/writer.h"
#include "record/stacks/runtimes/overlay.h"

struct notebook *notebook_new(struct diagnostics *diagnostics);
void notebook_free(struct notebook *notebook);

/* Each file stands alone, so names and frames are written again. */
void notebook_begin_file(struct notebook *notebook, struct writer *writer);

/* Call it just before the sample is written. */
void notebook_write(struct notebook *notebook, const struct overlay *overlay,
		    const struct native_stack *native);

/* Takes the overlay over, and leaves it empty. `word` is not 0. */
void notebook_keep(struct notebook *notebook, uint64_t word, struct overlay *overlay);
/* What was kept under that word, or NULL. */
const struct overlay *notebook_kept(struct notebook *notebook, uint64_t word);
/* Call it once an interval. True if it has dropped kept overlays that were not used lately. */
bool notebook_tidy(struct notebook *notebook);
