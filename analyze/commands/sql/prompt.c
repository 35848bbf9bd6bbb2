#include "analyze/commands/sql/prompt.h"

#include <histedit.h>
#include <signal.h>

#include "analyze/commands/sql/completion.h"
#include "analyze/query/sql_text.h"
#include "base/text.h"

#define HISTORY_FILE ".cganalyze_history"

enum { HISTORY_SIZE = 1000, STEPS_BETWEEN_CHECKS = 10000 };

static const char help[] =
	"End a statement with a semicolon. Tab completes names; Ctrl-C stops a query.\n"
	".tables          the tables and views\n"
	".schema [NAME]   their definitions, with a comment on each column\n"
	".format FORMAT   table, csv, tsv or json\n"
	".quit            or Ctrl-D\n";

struct prompt {
	struct script *script;
	EditLine *editor;
	History *history;
	char *pending; /* the lines of a statement that has not ended yet */
};

DEFINE_AUTO(EditLine *, el_end)
DEFINE_AUTO(History *, history_end)

static volatile sig_atomic_t interrupted;

static int print_schema(sqlite3 *db, const char *column, const char *name, struct error *err)
{
	AUTO_FREE char *sql = xasprintf(
		"SELECT %s FROM (SELECT * FROM sqlite_schema UNION ALL SELECT * FROM sqlite_temp_schema) "
		"WHERE sql IS NOT NULL AND iif(?1 IS NULL, name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*',"
		"  tbl_name = ?1 COLLATE NOCASE OR tbl_name GLOB ?1) ORDER BY name",
		column);
	AUTO(sqlite3_finalize) sqlite3_stmt *rows = database_prepare(db, sql, err);
	bool found = false;
	int more;

	if (!rows)
		return -1;
	sqlite3_bind_text(rows, 1, name, -1, SQLITE_STATIC);
	for (; (more = database_step(rows, err)) > 0; found = true) {
		AUTO_FREE char *text = xstrdup(column_text(rows, 0));

		for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
			AUTO_FREE char *printable = text_printable(line, strlen(line));

			puts(printable);
		}
	}
	if (!more && !found && name)
		return fail(err, "there is no table or view '%s'; .tables lists them", name);
	return more;
}

int prompt_execute(struct script *script, const char *input, struct error *err)
{
	if (*sql_text_start(input) != '.')
		return script_run(script, input, err) < 0 ? -1 : 0;

	AUTO_FREE char *copy = xstrdup(sql_text_start(input));
	char *rest = copy;
	const char *command = strtok_r(NULL, " \t\r\n;", &rest);
	const char *argument = strtok_r(NULL, " \t\r\n;", &rest);

	if (strtok_r(NULL, " \t\r\n;", &rest))
		return fail(err, "%s takes at most one word, and nothing else may follow it",
			    command);
	if (text_equal(command, ".schema"))
		return print_schema(script->db, "sql || ';'", argument, err);
	if (text_equal(command, ".tables"))
		return print_schema(script->db, "name", argument, err);
	if (text_equal(command, ".format") || text_equal(command, ".mode"))
		return output_parse_format(&script->output, argument ?: "", err);
	if (!text_equal(command, ".help"))
		return fail(err, "unknown command %s; see .help", command);
	fputs(help, stdout);
	return 0;
}

static struct prompt *prompt_of(EditLine *editor)
{
	struct prompt *prompt = NULL;

	el_get(editor, EL_CLIENTDATA, &prompt);
	return prompt;
}

static const char *prompt_text(EditLine *editor)
{
	return prompt_of(editor)->pending ? "...> " : "sql> ";
}

static unsigned char complete(EditLine *editor, int key)
{
	const LineInfo *line = el_line(editor);
	AUTO_FREE char *typed = xstrndup(line->buffer, line->cursor - line->buffer);
	AUTO_FREE char *choices = NULL;
	AUTO_FREE char *rest = completion_of(prompt_of(editor)->script->db, typed, &choices);

	(void)key;
	if (rest && *rest)
		return el_insertstr(editor, rest) < 0 ? CC_ERROR : CC_REFRESH;
	if (!choices)
		return CC_REFRESH_BEEP;
	fprintf(stderr, "\n%s\n", choices);
	return CC_REDISPLAY;
}

static void note_interrupt(int signal)
{
	interrupted = signal;
}

static int is_interrupted(void *unused)
{
	(void)unused;
	return interrupted;
}

static void take_line(struct prompt *prompt, const char *line, const char *history_path)
{
	AUTO_FREE char *before = TAKE(prompt->pending);
	AUTO_FREE char *input = xasprintf("%s%s", before ?: "", line);
	struct error err;
	HistEvent event;

	if (!*sql_text_start(input) && !strstr(input, "/*"))
		return;
	if (*sql_text_start(input) != '.' && !sqlite3_complete(input)) {
		prompt->pending = TAKE(input);
		return;
	}
	history(prompt->history, &event, H_ENTER, input);
	if (history_path)
		history(prompt->history, &event, H_SAVE, history_path);
	if (prompt_execute(prompt->script, input, &err) < 0)
		notice("%s", err.message);
	fflush(stdout);
}

static bool is_quit_command(const char *line)
{
	return text_after(line, ".q") || text_after(line, ".exit");
}

static void converse(struct prompt *prompt)
{
	AUTO_FREE char *history_path =
		getenv("HOME") ? xasprintf("%s/" HISTORY_FILE, getenv("HOME")) : NULL;
	HistEvent event;

	history(prompt->history, &event, H_SETSIZE, HISTORY_SIZE);
	history(prompt->history, &event, H_SETUNIQUE, 1);
	if (history_path)
		history(prompt->history, &event, H_LOAD, history_path);
	fputs("End a statement with a semicolon. See .help, .tables and .schema NAME.\n", stderr);
	for (;;) {
		int length;

		interrupted = 0;

		const char *line = el_gets(prompt->editor, &length);

		if (!line)
			fputc('\n', stderr);
		if (interrupted)
			free(TAKE(prompt->pending));
		else if (!line || is_quit_command(line))
			break;
		else
			take_line(prompt, line, history_path);
	}
	free(prompt->pending);
}

int prompt_run(struct script *script, struct error *err)
{
	AUTO(el_end) EditLine *editor = el_init("cganalyze", stdin, stderr, stderr);
	AUTO(history_end) History *past = history_init();
	struct prompt prompt = { script, editor, past, NULL };

	if (!editor || !past)
		return fail(err, "cannot start the line editor");
	el_set(editor, EL_CLIENTDATA, &prompt);
	el_set(editor, EL_EDITOR, "emacs");
	el_set(editor, EL_SIGNAL, 1);
	el_set(editor, EL_PROMPT, prompt_text);
	el_set(editor, EL_HIST, history, past);
	/* el_set() would leak its copies of these two texts. */
	el_wset(editor, EL_ADDFN, L"complete-name", L"Complete a name of the schema", complete);
	el_set(editor, EL_BIND, "^I", "complete-name", NULL);
	el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
	el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
	el_source(editor, NULL);
	signal(SIGINT, note_interrupt);
	sqlite3_progress_handler(script->db, STEPS_BETWEEN_CHECKS, is_interrupted, NULL);
	converse(&prompt);
	return 0;
}
