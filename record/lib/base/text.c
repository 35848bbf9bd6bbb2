#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

void text_init(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

bool text_is_harmless(wchar_t c)
{
	bool sets_direction = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return c <= 0x10ffff && !iswcntrl(c) && !sets_direction;
}

char *text_printable(const char *text, size_t size)
{
	char *copy = xcalloc(size + 1, strlen("\\xNN")), *out = copy;

	while (size) {
		wchar_t c = (unsigned char)*text;
		size_t len = c < 0x80 ? 1 : mbrtowc(&c, text, size, &(mbstate_t){ 0 });

		if (len <= size && text_is_harmless(c)) {
			out = mempcpy(out, text, len);
		} else {
			len = 1;
			out += sprintf(out, "\\x%02x", (unsigned char)*text);
		}
		text += len;
		size -= len;
	}
	return copy;
}

void text_hex(char *digits, const void *bytes, size_t size)
{
	*digits = '\0';
	for (size_t i = 0; i < size; i++)
		sprintf(digits + 2 * i, "%02x", ((const unsigned char *)bytes)[i]);
}

bool text_to_u64(const char *text, uint64_t *number)
{
	static const char spaces[] = " \t\r\n";
	char *end;

	text += strspn(text, spaces);
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return isdigit((unsigned char)*text) && !errno && !end[strspn(end, spaces)];
}

char *text_next_item(char **rest, const char *separators)
{
	static const char blanks[] = " \t\r\n";

	for (char *item; (item = strsep(rest, separators));) {
		item += strspn(item, blanks);
		for (size_t len = strlen(item); len && strchr(blanks, item[len - 1]);)
			item[--len] = '\0';
		if (*item)
			return item;
	}
	return NULL;
}
