/* The table _sleep: what is known about each sample of offcpu-time, beyond what any sample has. */
#pragma once

#include "analyze/ingest/sample_table.h"
#include "perfdata/note.h"
#include "perfdata/sample.h"

struct sleeps *sleeps_new(struct recording *recording, struct registry *cgroups,
			  struct tasks *tasks, struct code_map *code, struct stack_table *stacks);
void sleeps_free(struct sleeps *sleeps);

/* A NOTE_SLEEPS. Its rows are kept until their samples come. */
int sleeps_add_note(struct sleeps *sleeps, const struct note *note, struct error *cause);

void sleeps_add(struct sleeps *sleeps, const struct sample *sample, const struct sample_row *row);

/* Once the samples so far and their stacks are stored: finds the reasons of the new sleeps. */
void sleeps_classify(struct sleeps *sleeps);

/* Once the segment's row is stored too. */
void sleeps_sum(struct sleeps *sleeps, const struct segment *segment);
