#include "analyze/ingest/tracepoint_format.h"

#include <string.h>

#include "base/text.h"

#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_DECLARATION = 255 };

struct declaration {
	char text[2 * MAX_DECLARATION + 1]; /* the tokens, each followed by a space */
	char shape[MAX_DECLARATION + 1]; /* a byte per token: w for a word, * or [ */
};

/* What follows the bracket that matches the one at `text`, or NULL. */
static const char *after_brackets(const char *text)
{
	int depth = 0;

	do {
		if (!*text)
			return NULL;
		depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
		text++;
	} while (depth);
	return text;
}

/* Array lengths and attributes can be any C expression. They go, since `size` says it all. */
static bool tokenize(const char *source, struct declaration *declaration)
{
	char *text = declaration->text, *shape = declaration->shape;

	while (source && *source) {
		size_t len = *source == '*' ? 1 : strspn(source, WORD_BYTES);

		if (len) {
			*shape++ = *source == '*' ? '*' : 'w';
			text = stpcpy(mempcpy(text, source, len), " ");
			source += len;
		} else if (*source == '[' || *source == '(') {
			const char *rest = after_brackets(source);

			if (rest && *source == '[') {
				*shape++ = '[';
				text = stpcpy(text, "[] ");
			}
			source = rest;
		} else if (*source++ != ' ') {
			return false;
		}
	}
	return source;
}

/* TYPE name, TYPE name[] or TYPE[] name */
static bool is_declaration(const char *shape)
{
	size_t len = strspn(shape, "w*");
	const char *rest = shape + len;

	if (len < 2 || shape[0] != 'w')
		return false;
	return text_equal(rest, "[w") || (rest[-1] == 'w' && (!*rest || text_equal(rest, "[")));
}

bool trace_field_restate(FILE *out, const char *line)
{
	char source[MAX_DECLARATION + 1], offset[6], size[6];
	char is_signed[2] = "0"; /* old kernels do not say */
	struct declaration declaration = { 0 };
	char semicolon[2];

	if (sscanf(line, "field:%255[^;]; offset:%5[0-9]; size:%5[0-9]%1[;] signed:%1[01]", source,
		   offset, size, semicolon, is_signed) < 4)
		return false;
	/* The library's tokenizer replaces a few words that end so with string literals. */
	if (strstr(source, "_PR_FMT"))
		return false;
	if (!tokenize(source, &declaration) || !is_declaration(declaration.shape))
		return false;
	fprintf(out, "field:%s; offset:%s; size:%s; signed:%s;\n", declaration.text, offset, size,
		is_signed);
	return true;
}
