/*
 * The whole terminal, through ncurses. It is given back as it was however the program ends, also
 * after a crash. Texts must be printable already (text_printable()).
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum screen_style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_HEADING,
	STYLE_CHOSEN,
	STYLE_QUIET,
	STYLE_BAR,
	STYLE_ALARM
};

/* Other keys are their character. */
enum screen_key {
	SCREEN_NO_KEY = -1, /* the time ran out, or the terminal was resized */
	SCREEN_END = -2, /* a signal asks us to end, or the terminal is gone */
	SCREEN_ESCAPE = 27,
	SCREEN_ENTER = 0x110000, /* beyond Unicode */
	SCREEN_BACKSPACE,
	SCREEN_UP,
	SCREEN_DOWN,
	SCREEN_LEFT,
	SCREEN_RIGHT,
	SCREEN_PAGE_UP,
	SCREEN_PAGE_DOWN,
	SCREEN_HOME,
	SCREEN_LAST,
};

/* From here on, the signals that would end the program make screen_key() return SCREEN_END. */
int screen_open(struct error *err);
void screen_close(void);

int screen_columns(void);
int screen_lines(void);

void screen_clear(void);
/* Fills `width` columns. A text that is too long loses its end. */
void screen_put(int line, int column, int width, enum screen_style style, const char *text);
/* Shows what was put, and waits for a key. */
int screen_key(int timeout_ms);
