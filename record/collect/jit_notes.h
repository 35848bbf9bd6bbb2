/*
 * Notes the names that one process's JIT samples need, and no others: for each address, the entry
 * that held when it was first sampled in this file, and every later one.
 */
#pragma once

#include "record/collect/jit_index.h"

/* What all processes share. */
struct jit_commons {
	struct outlet *outlet;
	struct map spent; /* see jit_file_look() */
	uint64_t nr_runs; /* in all indexes */
	uint64_t oldest_sample_ns; /* that can still come */
};

/* Takes `file` over. */
struct jit_notes *jit_notes_new(struct jit_commons *commons, struct jit_file *file, pid_t pid,
				uint64_t born_ns);
void jit_notes_free(struct jit_notes *notes);
struct jit_file *jit_notes_file(const struct jit_notes *notes);

void jit_notes_want(struct jit_notes *notes, uint64_t address);
void jit_notes_look(struct jit_notes *notes);
/* The process has ended by then, so this is the last look. */
void jit_notes_end(struct jit_notes *notes, uint64_t ended_ns, bool has_successor);

/* Does a few milliseconds' work. False if there was none. */
bool jit_notes_work(struct jit_notes *notes);
/* Sends what is ready. If work is left, it notes that the names sent so far may be stale. */
void jit_notes_flush(struct jit_notes *notes);
void jit_notes_end_file(struct jit_notes *notes);
