/*
 * Text with a symbol on each line, as a kernel or runtime writes it or as an editor has saved it
 * since. It is cut up in place, so names point into it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lines {
	char *next, *end;
	char terminator;
};

/* What is left of one line. It has no blanks at either end, and a NUL at `end`. */
struct line {
	char *next, *end;
	bool is_unfinished; /* the text ended before the line did */
};

/* The text has a NUL after its `size` bytes. */
struct lines lines_of(char *text, size_t size);
bool lines_next(struct lines *lines, struct line *line);

/* Takes a hexadecimal number and the blanks after it. False if either is missing. */
bool line_take_hex(struct line *line, uint64_t *number);
/* The same for a word of one character, which it returns; or NUL. */
char line_take_letter(struct line *line);
/* Ends the line before `end` and the blanks that precede it. */
void line_cut(struct line *line, char *end);
