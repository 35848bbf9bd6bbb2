#include "analyze/commands/sql/completion.h"

#include <ctype.h>

#include "analyze/store/database.h"
#include "base/map.h"
#include "base/text.h"

static void offer(struct map *names, const char *word, const char *name, size_t len)
{
	/* Internal names are offered only to those who ask for them. */
	if (len >= strlen(word) && strncasecmp(name, word, strlen(word)) == 0 &&
	    (*name != '_' || *word)) {
		AUTO_FREE char *printable = text_printable(name, len);

		map_intern(names, printable);
	}
}

static void offer_schema(struct map *names, const char *word, sqlite3 *db)
{
	struct error ignored;
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = database_prepare(
		db,
		"SELECT name FROM pragma_table_list WHERE name NOT GLOB 'sqlite_*' UNION "
		"SELECT c.name FROM pragma_table_list AS t, pragma_table_info(t.name) AS c "
		"WHERE t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB '_*' UNION "
		"VALUES ('.format'), ('.help'), ('.quit'), ('.schema'), ('.tables')",
		&ignored);

	while (rows && database_step(rows, &ignored) > 0)
		offer(names, word, column_text(rows, 0), strlen(column_text(rows, 0)));
}

static void offer_keywords(struct map *names, const char *word)
{
	for (int i = 0; i < sqlite3_keyword_count(); i++) {
		const char *text;
		int len;

		sqlite3_keyword_name(i, &text, &len);

		AUTO_FREE char *keyword = xstrndup(text, len);

		for (char *c = keyword; *c && islower((unsigned char)*word); c++)
			*c = tolower((unsigned char)*c);
		offer(names, word, keyword, len);
	}
}

char *completion_of(sqlite3 *db, const char *typed, char **choices)
{
	SCOPED(map_clear) struct map names = MAP_OF(char);
	SCOPED(vector_release) byte_vector list = { 0 };
	const char *word = strchr(typed, '\0');
	char *shared = NULL;

	while (word > typed && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
		word--;
	if (word == typed + 1 && *typed == '.')
		word = typed;
	offer_schema(&names, word, db);
	if (!names.len)
		offer_keywords(&names, word);
	map_for_each(char, entry, &names) {
		const char *name = map_key(&names, entry), *rest = name + strlen(word);
		size_t same = 0;

		shared = shared ?: xstrdup(rest);
		while (shared[same] && shared[same] == rest[same])
			same++;
		shared[same] = '\0';
		vector_append(&list, name, strlen(name));
		vector_append(&list, "  ", 2);
	}
	*choices = names.len > 1 ? xstrndup(list.items, list.len - 2) : NULL;
	return shared;
}
