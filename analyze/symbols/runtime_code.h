/*
 * The frames of Python and Java, whose names the recorder has put into the file. A stack is the
 * number of its innermost frame, and 0 is none. docs/format.md describes the notes.
 */
#pragma once

#include "perfdata/note.h"

struct runtime_code *runtime_code_new(void);
void runtime_code_free(struct runtime_code *code);

/* A NOTE_RUNTIME_FUNCTION or NOTE_RUNTIME_STACK, as soon as it is read. */
int runtime_code_add_note(struct runtime_code *code, const struct note *note, struct error *cause);

/* The stack that was noted for a sample. */
uint32_t runtime_code_stack(const struct runtime_code *code, uint32_t tid, uint64_t time_ns);

struct runtime_frame {
	uint32_t caller; /* the rest of the stack */
	uint32_t position; /* of its native frame; it never rises towards the root */
	uint32_t site; /* never 0 */
	uint32_t depth; /* with itself */
};

struct runtime_frame runtime_code_frame(const struct runtime_code *code, uint32_t stack);

/* A line in a function. The texts live as long as `code`. */
struct runtime_site {
	const char *kind, *name;
	const char *dso; /* what tells functions of one name apart */
	const char *file; /* or NULL */
	uint64_t line; /* or 0 */
};

struct runtime_site runtime_code_site(const struct runtime_code *code, uint32_t site);
