#include "analyze/commands/diff/scratch.h"

#include <string.h>

#include "analyze/commands/diff/stable_name.h"

static const char *text_of(sqlite3_value *value)
{
	return (const char *)sqlite3_value_text(value);
}

static void without_pod_suffix(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	if (text_of(argv[argc - 1]))
		sqlite3_result_text(call, name_without_pod_suffix(text_of(argv[0])), -1, free);
}

static void without_ids(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	if (text_of(argv[argc - 1]))
		sqlite3_result_text(call, name_without_ids(text_of(argv[0])), -1, free);
}

/* A stack has one frame a line. This is how many of the first lines two stacks have in common. */
static void shared_frames(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	const char *a = text_of(argv[0]) ?: "", *b = text_of(argv[argc - 1]) ?: "";
	int count = 0;

	for (size_t len; (len = strcspn(a, "\n")) && len == strcspn(b, "\n") && !memcmp(a, b, len);
	     count++) {
		a += len + (a[len] != '\0');
		b += len + (b[len] != '\0');
	}
	sqlite3_result_int(call, count);
}

/* The start of a line, or of the last one if there are fewer. */
static const char *line_at(const char *text, int number)
{
	for (const char *end; number > 0 && (end = strchr(text, '\n')); number--)
		text = end + 1;
	return text;
}

/* frames_between(STACK, FIRST, LAST) */
static void frames_between(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	const char *stack = text_of(argv[0]);

	if (!stack)
		return;

	const char *start = line_at(stack, sqlite3_value_int(argv[1]));
	const char *end = strchrnul(line_at(stack, sqlite3_value_int(argv[argc - 1])), '\n');

	sqlite3_result_text(call, start, end > start ? end - start : 0, SQLITE_TRANSIENT);
}

sqlite3 *scratch_open(struct error *err)
{
	static const struct {
		const char *name;
		int arguments;
		void (*body)(sqlite3_context *, int, sqlite3_value **);
	} functions[] = {
		{ "without_pod_suffix", 1, without_pod_suffix },
		{ "without_ids", 1, without_ids },
		{ "shared_frames", 2, shared_frames },
		{ "frames_between", 3, frames_between },
	};
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	int status = sqlite3_open("", &db); /* it moves to a temporary file if it grows large */

	for (size_t i = 0; !status && i < ARRAY_SIZE(functions); i++)
		status = sqlite3_create_function(db, functions[i].name, functions[i].arguments,
						 SQLITE_UTF8, NULL, functions[i].body, NULL, NULL);
	if (status ||
	    sqlite3_exec(
		    db,
		    "BEGIN; CREATE TABLE sides (is_after, event, unit, is_exact, label, pod_label,"
		    "  process, is_idle, symbol, dso, function_start, stack, reason, waits_for_work,"
		    "  samples, rate, span_ns)",
		    NULL, NULL, NULL)) {
		fail_sqlite(err, db);
		return NULL;
	}
	return TAKE(db);
}

int scratch_add_side(sqlite3 *scratch, bool is_after, sqlite3_stmt *rows, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *insert = database_prepare(
		scratch,
		"INSERT INTO sides VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		err);
	int more;

	if (!insert)
		return -1;
	sqlite3_bind_int(insert, 1, is_after);
	while ((more = database_step(rows, err)) > 0) {
		for (int i = 0; i < sqlite3_column_count(rows); i++)
			sqlite3_bind_value(insert, i + 2, sqlite3_column_value(rows, i));
		if (database_step(insert, err) < 0)
			return -1;
		sqlite3_reset(insert);
	}
	return more;
}
