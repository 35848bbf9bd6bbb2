#include "analyze/query/catalog.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "analyze/query/sql_text.h"
#include "analyze/store/embedded.h"
#include "analyze/store/schema.h"
#include "base/memory.h"
#include "base/text.h"

#define REPORTS "schema/reports/"

/*
 * Release 1's --show-sql wrote a parameter without a value as a NULL after a comment with its name,
 * so that a saved report still takes that option.
 */
static char *restore_parameters(char *sql)
{
	static const char opening[] = "/*:", closing[] = "*/NULL";

	for (char *at = sql; at && (at = strstr(at, opening)); at++) {
		char *end = at + strlen(opening);

		end += strspn(end, "abcdefghijklmnopqrstuvwxyz0123456789_");
		if (text_after(end, closing)) {
			memset(at, ' ', strlen("/*"));
			memset(end, ' ', strlen(closing));
		}
	}
	return sql;
}

static bool is_recording(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	char magic[sizeof("PERFILE2")] = "";

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
		return true;
	return fd >= 0 && pread(fd, magic, sizeof(magic) - 1, 0) > 0 &&
	       (text_after(magic, "PERF") || text_equal(magic, "2ELIFREP"));
}

static const char *built_in(const char *name)
{
	AUTO_FREE char *path = xasprintf(REPORTS "%s.sql", name);

	for (const struct embedded_file *file = embedded_files; file->path; file++)
		if (strcasecmp(file->path, path) == 0)
			return file->text;
	return NULL;
}

bool catalog_has(const char *name)
{
	return built_in(name);
}

char *catalog_read(const char *name, struct error *err)
{
	const char *text = built_in(name);

	if (text)
		return xstrdup(text);
	if (schema_marks_file(name)) {
		fail_usage(err, "%s is a database, not a report; put -d before it", name);
		return NULL;
	}
	if (is_recording(name)) {
		fail_usage(
			err,
			"%s looks like a recording, not a report; run 'cganalyze load %s' first, and then 'cganalyze report'",
			name, name);
		return NULL;
	}
	if (strpbrk(name, "./") || text_equal(name, "-") || access(name, F_OK) == 0)
		return restore_parameters(sql_text_read(name, err));
	fail_usage(err, "unknown report '%s'; see 'cganalyze report --list'", name);
	return NULL;
}

void catalog_list(void)
{
	for (const struct embedded_file *file = embedded_files; file->path; file++) {
		const char *name = text_after(file->path, REPORTS);
		const char *summary = file->text + strspn(file->text, "- ");

		if (name)
			printf("%-12.*s%.*s\n", (int)strcspn(name, "."), name,
			       (int)strcspn(summary, "\n"), summary);
	}
}

void catalog_describe(const char *sql)
{
	while (text_after(sql, "--") && !text_after(sql, "--\n-- @")) {
		const char *text = text_after(sql, "-- ") ?: sql + strlen("--");
		AUTO_FREE char *line = text_printable(text, strcspn(text, "\r\n"));

		puts(line);
		sql = strchrnul(sql, '\n');
		sql += *sql == '\n';
	}
}
