/* JSON values. The caller writes the brackets and commas between them. */
#pragma once

#include <stdio.h>

/* Inside a page, no text may close the script element that holds it. */
enum json_place { JSON_ALONE, JSON_IN_HTML };

/* A byte that is not UTF-8 has no escape in JSON, so it becomes the text \xNN. */
void json_put_text(FILE *out, const char *text, size_t size, enum json_place place);
