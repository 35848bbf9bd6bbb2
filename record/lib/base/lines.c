#include "base/lines.h"

#include "base/text.h"

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static bool skip_blanks(struct line *line)
{
	const char *start = line->next;

	while (is_blank(*line->next))
		line->next++;
	return line->next > start;
}

struct lines lines_of(char *text, size_t size)
{
	return (struct lines){ .next = (char *)text_after(text, "\xef\xbb\xbf") ?: text,
			       .end = text + size,
			       .terminator = memchr(text, '\n', size) ? '\n' : '\r' };
}

void line_cut(struct line *line, char *end)
{
	while (end > line->next && is_blank(end[-1]))
		end--;
	*end = '\0';
	line->end = end;
}

bool lines_next(struct lines *lines, struct line *line)
{
	if (lines->next >= lines->end)
		return false;

	char *end = memchr(lines->next, lines->terminator, lines->end - lines->next);

	*line = (struct line){ .next = lines->next, .is_unfinished = !end };
	lines->next = end ? end + 1 : lines->end;
	line_cut(line, end ?: lines->end);
	skip_blanks(line);
	return true;
}

/* strtoull() would take most of the time that a kallsyms needs. */
bool line_take_hex(struct line *line, uint64_t *number)
{
	/* Each digit's value, plus one. */
	static const uint8_t digits[256] = {
		['0'] = 1,  2,	3,  4,	5,  6,	7, 8, 9, 10, /* decimal */
		['A'] = 11, 12, 13, 14, 15, 16, /* upper case */
		['a'] = 11, 12, 13, 14, 15, 16, /* lower case */
	};
	char *next = line->next;
	uint64_t value = 0;

	if (next[0] == '0' && (next[1] == 'x' || next[1] == 'X'))
		next += 2;
	for (unsigned int digit; (digit = digits[(unsigned char)*next]); next++)
		value = value << 4 | (digit - 1);
	line->next = next;
	*number = value;
	return skip_blanks(line);
}

char line_take_letter(struct line *line)
{
	char letter = *line->next;

	line->next += letter != '\0';
	return skip_blanks(line) ? letter : '\0';
}
