/* Untrusted text on its way out, and numbers as users type them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* main() calls this first: text is UTF-8 in both programs, whatever the user's locale. */
void text_init(void);

/* False for control characters and direction overrides. */
bool text_is_harmless(wchar_t c);

/*
 * A copy that is valid UTF-8 and cannot drive a terminal: control characters, direction overrides
 * and bytes that are no UTF-8 become \xNN. The caller frees it.
 */
char *text_printable(const char *text, size_t size);

static inline bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

/* Writes 2 * size lower-case digits and a NUL. */
void text_hex(char *digits, const void *bytes, size_t size);

/* The whole text as a decimal number, or a hexadecimal one after 0x. Spaces around it are fine. */
bool text_to_u64(const char *text, uint64_t *number);

/*
 * Like strsep(), for lists as users type them: blanks around an item are cut off, and empty items
 * are passed over.
 */
char *text_next_item(char **rest, const char *separators);
