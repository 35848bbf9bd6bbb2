#include "analyze/render/json.h"

#include <wchar.h>

#include "base/text.h"

void json_put_text(FILE *out, const char *text, size_t size, enum json_place place)
{
	fputc_unlocked('"', out);
	for (size_t len; size; text += len, size -= len) {
		wchar_t c = (unsigned char)*text;

		len = c < 0x80 ? 1 : mbrtowc(&c, text, size, &(mbstate_t){ 0 });
		if (len > size || c > 0x10ffff) {
			len = 1;
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		} else if (c == '"' || c == '\\') {
			fprintf(out, "\\%c", (int)c);
		} else if (!text_is_harmless(c) || (c == '<' && place == JSON_IN_HTML)) {
			fprintf(out, "\\u%04x", (unsigned int)c);
		} else {
			fwrite_unlocked(text, 1, len, out);
		}
	}
	fputc_unlocked('"', out);
}
