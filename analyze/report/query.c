#include "analyze/report/query.h"

#include <ctype.h>
#include <fcntl.h>

#include "analyze/embedded.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define SELECTIONS "schema/selection/"
#define UNSET_BEFORE "/*"
#define UNSET_AFTER "*/NULL"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_FILE_SIZE = 16 << 20, MAX_SELECTION_NAME = 64 };

/* A word, a :parameter, a quoted text or one other character. At the end, start == end. */
struct token {
	const char *start, *end;
};

static const char *past(const char *text, const char *closer)
{
	const char *found = strstr(text, closer);

	return found ? found + strlen(closer) : text + strlen(text);
}

static const char *past_word(const char *text)
{
	while (isalnum((unsigned char)*text) || *text == '_' || (unsigned char)*text >= 0x80)
		text++;
	return text;
}

/* The end of the unset parameter that query_with_literals() has left at `text`, or NULL. */
static const char *past_unset(const char *text)
{
	const char *name = text_after(text, UNSET_BEFORE ":");

	return name ? text_after(past_word(name), UNSET_AFTER) : NULL;
}

static struct token token_at(const char *text)
{
	for (;;) {
		if (isspace((unsigned char)*text))
			text++;
		else if (text_after(text, "--"))
			text = past(text, "\n");
		else if (past_unset(text))
			return (struct token){ text, past_unset(text) };
		else if (text_after(text, "/*"))
			text = past(text + 2, "*/");
		else
			break;
	}

	const char *end = past_word(text + (*text == ':'));

	if (end == text && *text) {
		char closer[] = { *text == '[' ? ']' : *text, '\0' };

		end = strchr("'\"`[", *text) ? past(text + 1, closer) : text + 1;
	}
	return (struct token){ text, end };
}

#define tokens_for_each(token, sql) \
	for (struct token token = token_at(sql); *token.start; token = token_at(token.end))

static bool token_is(struct token token, const char *word)
{
	size_t len = token.end - token.start;

	return strlen(word) == len && strncasecmp(token.start, word, len) == 0;
}

const char *query_start(const char *sql)
{
	return token_at(sql).start;
}

bool query_mentions(const char *sql, const char *word)
{
	tokens_for_each(token, sql)
		if (token_is(token, word))
			return true;
	return false;
}

static void append(byte_vector *out, const char *start, const char *end)
{
	vector_append(out, start, end - start);
}

static void append_text(byte_vector *out, const char *text)
{
	vector_append(out, text, strlen(text));
}

static char *finish(byte_vector *out, const char *rest)
{
	vector_append(out, rest, strlen(rest) + 1);
	return out->items;
}

/* Their texts by name. Every word of a query is looked up. */
static const struct map *selections(void)
{
	static struct map texts;

	if (texts.len)
		return &texts;
	texts = MAP_OF(const char *);
	for (const struct embedded_file *file = embedded_files; file->path; file++) {
		const char *name = text_after(file->path, SELECTIONS);

		if (name)
			*(const char **)map_get(&texts, name, strcspn(name, "."), NULL) =
				file->text;
	}
	return &texts;
}

static const char *selection_named(struct token name)
{
	const struct map *texts = selections();
	size_t len = name.end - name.start;
	char lower[MAX_SELECTION_NAME];

	if (len > sizeof(lower))
		return NULL;
	for (size_t i = 0; i < len; i++)
		lower[i] = tolower((unsigned char)name.start[i]);

	const char **text = map_find(texts, lower, len);

	return text ? *text : NULL;
}

static bool is_streamed(const char *selection)
{
	return strstr(selection, "-- @streamed");
}

/* False if it was in the set already. */
static bool add_selection(struct map *set, const char *selection)
{
	bool is_new;

	map_get_u64(set, (uintptr_t)selection, &is_new);
	return is_new;
}

/* Whether the token is the NAME of `NAME AS [[NOT] MATERIALIZED] (`. */
static bool starts_definition(struct token name)
{
	struct token as = token_at(name.end), next = token_at(as.end);

	return token_is(as, "AS") &&
	       (token_is(next, "(") || token_is(next, "NOT") || token_is(next, "MATERIALIZED"));
}

static void append_indented(byte_vector *out, const char *lines)
{
	for (const char *end; *lines; lines = end) {
		end = past(lines, "\n");
		append_text(out, *lines == '\n' ? "" : "    ");
		append(out, lines, end);
	}
}

/* Appends the selections that `sql` names, each after those that it needs itself. */
static void define_selections(byte_vector *out, const char *sql, struct map *defined,
			      const struct map *staged)
{
	tokens_for_each(token, sql) {
		const char *selection = selection_named(token);

		if (!selection || (staged && map_find_u64(staged, (uintptr_t)selection)) ||
		    !add_selection(defined, selection))
			continue;
		define_selections(out, selection, defined, staged);
		append_text(out, out->len ? ",\n\n" : "");
		append(out, token.start, token.end);
		append_text(out, is_streamed(selection) ? " AS NOT MATERIALIZED (\n" :
							  " AS MATERIALIZED (\n");
		append_indented(out, selection);
		append_text(out, ")");
	}
}

static void expand_statement(byte_vector *out, const char *sql, const struct map *staged)
{
	SCOPED(map_clear) struct map defined = MAP_OF(char);
	SCOPED(vector_release) byte_vector definitions = { 0 };
	struct token first = token_at(sql), second = token_at(first.end);

	tokens_for_each(token, sql)
		if (starts_definition(token))
			add_selection(&defined, selection_named(token));
	if (token_is(first, "WITH") || token_is(first, "SELECT"))
		define_selections(&definitions, sql, &defined, staged);
	if (definitions.len) {
		append(out, sql, first.start);
		append_text(out, "WITH RECURSIVE ");
		vector_append(out, definitions.items, definitions.len);
		append_text(out, token_is(first, "WITH") ? ",\n\n" : "\n\n");
		sql = first.start;
		if (token_is(first, "WITH"))
			sql = token_is(second, "RECURSIVE") ? second.end : first.end;
		sql += strspn(sql, " \r\n");
	}
	append_text(out, sql);
}

char *query_expand(const char *sql, const struct map *staged)
{
	SCOPED(vector_release) byte_vector statement = { 0 };
	byte_vector out = { 0 };
	const char *copied = sql;

	tokens_for_each(token, sql) {
		if (past_unset(token.start)) {
			append(&statement, copied, token.start);
			append(&statement, token.start + strlen(UNSET_BEFORE),
			       token.end - strlen(UNSET_AFTER));
			copied = token.end;
		} else if (token_is(token, ";")) {
			append(&statement, copied, token.end);
			expand_statement(&out, finish(&statement, ""), staged);
			statement.len = 0;
			copied = token.end;
		}
	}
	expand_statement(&out, finish(&statement, copied), staged);
	return finish(&out, "");
}

static void append_table(byte_vector *out, struct token name, const char *selection,
			 const struct map *staged)
{
	AUTO_FREE char *table = xstrndup(name.start, name.end - name.start);
	const char *key = past(selection, "-- @key ");

	append_text(out, "CREATE TEMP TABLE ");
	append_text(out, table);
	append_text(out, " AS ");
	expand_statement(out, selection, staged);
	append_text(out, ";");
	if (!*key)
		return;

	/* SQLite does not know the table's size, and might scan it for every row of a join. */
	AUTO_FREE char *index = xasprintf("CREATE INDEX temp._%s_key ON %s (%.*s);", table, table,
					  (int)strcspn(key, "\n"), key);

	append_text(out, index);
}

static void stage_selections(byte_vector *out, const char *sql, struct map *staged)
{
	tokens_for_each(token, sql) {
		const char *selection = selection_named(token);

		if (!selection)
			continue;
		if (is_streamed(selection)) {
			stage_selections(out, selection, staged);
		} else if (add_selection(staged, selection)) {
			stage_selections(out, selection, staged);
			append_table(out, token, selection, staged);
		}
	}
}

char *query_staging(const char *sql, struct map *staged)
{
	byte_vector out = { 0 };

	/* The other selections must see a query's own version of one, which a table cannot. */
	tokens_for_each(token, sql)
		if (starts_definition(token) && selection_named(token))
			return xstrdup("");
	stage_selections(&out, sql, staged);
	return finish(&out, "");
}

char *query_with_literals(const char *sql, char *(*literal_of)(const void *, const char *name),
			  const void *context)
{
	byte_vector out = { 0 };
	const char *copied = sql;

	tokens_for_each(token, sql) {
		if (*token.start != ':')
			continue;

		AUTO_FREE char *name = xstrndup(token.start, token.end - token.start);
		AUTO_FREE char *literal = literal_of(context, name + 1);

		if (!literal)
			literal = xasprintf(UNSET_BEFORE "%s" UNSET_AFTER, name);
		append(&out, copied, token.start);
		append_text(&out, literal);
		copied = token.end;
	}
	return finish(&out, copied);
}

char *query_read(const char *path, struct error *err)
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

	if (*query_start(sql))
		return xstrdup(sql);
	fail(err, "%s has no SQL statement", text_equal(path, "-") ? "standard input" : path);
	return NULL;
}
