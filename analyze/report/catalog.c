#include "analyze/report/catalog.h"

#include "analyze/embedded.h"
#include "analyze/report/query.h"
#include "analyze/store/schema.h"
#include "base/memory.h"
#include "base/text.h"

#define REPORTS "schema/reports/"

char *catalog_read(const char *name, struct error *err)
{
	AUTO_FREE char *path = xasprintf(REPORTS "%s.sql", name);

	for (const struct embedded_file *file = embedded_files; file->path; file++)
		if (strcasecmp(file->path, path) == 0)
			return xstrdup(file->text);
	if (text_equal(strrchr(name, '.'), ".db") && schema_marks_file(name)) {
		fail_usage(err, "%s is a database, not a report; put -d before it", name);
		return NULL;
	}
	if (strpbrk(name, "./") || text_equal(name, "-") || access(name, F_OK) == 0)
		return query_read(name, err);
	fail_usage(err, "there is no report '%s'; see 'cganalyze report --list'", name);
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
