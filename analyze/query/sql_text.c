#include "analyze/query/sql_text.h"

#include <fcntl.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_FILE_SIZE = 16 << 20 };

static const char *past(const char *text, const char *closer)
{
	const char *found = strstr(text, closer);

	return found ? found + strlen(closer) : text + strlen(text);
}

const char *sql_text_start(const char *sql)
{
	for (;;) {
		sql += strspn(sql, " \t\n\v\f\r;");
		if (text_after(sql, "--"))
			sql = past(sql, "\n");
		else if (text_after(sql, "/*"))
			sql = past(sql + 2, "*/");
		else
			return sql;
	}
}

bool sql_text_begins_with(const char *sql, const char *keyword)
{
	return strncasecmp(sql_text_start(sql), keyword, strlen(keyword)) == 0;
}

char *sql_text_read(const char *path, struct error *err)
{
	size_t size;
	AUTO_FREE char *text = text_equal(path, "-") ?
				       file_read_fd(STDIN_FILENO, MAX_FILE_SIZE, &size) :
				       file_read(AT_FDCWD, path, MAX_FILE_SIZE, &size);

	if (!text) {
		fail_errno(err, "cannot read %s", path);
		return NULL;
	}
	if (strlen(text) != size) {
		fail(err, "%s is not UTF-8 text: it has NUL bytes, as UTF-16 and binary files do",
		     path);
		return NULL;
	}
	/* To SQLite, a comment would run on past the lone CRs that some editors end lines with. */
	if (!strchr(text, '\n'))
		for (char *c = text; (c = strchr(c, '\r'));)
			*c = '\n';

	const char *sql = text_after(text, BYTE_ORDER_MARK) ?: text;

	if (*sql_text_start(sql))
		return xstrdup(sql);
	fail(err, "%s has no SQL statement", text_equal(path, "-") ? "standard input" : path);
	return NULL;
}
