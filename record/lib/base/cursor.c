#include "base/cursor.h"

#include <inttypes.h>

const char *cursor_string(struct cursor *cursor, const char *what)
{
	const char *text = cursor_bytes(
		cursor, strnlen((const char *)cursor->next, cursor_left(cursor)) + 1, what);

	return text ? text : "";
}

int cursor_check(const struct cursor *cursor, struct error *err)
{
	if (!cursor->failed)
		return 0;
	return fail(err, "%s needs %" PRIu64 " bytes, but %zu are left", cursor->failed,
		    cursor->wanted, cursor->had);
}
