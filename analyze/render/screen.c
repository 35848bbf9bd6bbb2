#define NCURSES_WIDECHAR 1

#include "analyze/render/screen.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "analyze/render/cell.h"
#include "analyze/render/terminal.h"
#include "base/memory.h"

enum { ESCAPE_DELAY_MS = 50 };

static const struct {
	attr_t attributes;
	short colour; /* or -1 */
} styles[] = {
	[STYLE_PLAIN] = { A_NORMAL, -1 },
	[STYLE_TITLE] = { A_BOLD, -1 },
	[STYLE_HEADING] = { A_BOLD | A_UNDERLINE, -1 },
	[STYLE_CHOSEN] = { A_REVERSE, -1 },
	[STYLE_QUIET] = { A_DIM, -1 },
	[STYLE_BAR] = { A_NORMAL, COLOR_CYAN },
	[STYLE_ALARM] = { A_BOLD, COLOR_RED },
};

static SCREEN *screen;
static bool has_colour;
static volatile sig_atomic_t must_end;

static void note_end(int signal)
{
	(void)signal;
	must_end = true;
}

/* endwin() is not safe in a handler, but after a crash there is nothing left to lose. */
static void restore_and_die(int signal)
{
	if (screen)
		endwin(); /* NOLINT(bugprone-signal-handler) */
	raise(signal);
}

static void catch_signals(void)
{
	static const int requests[] = { SIGHUP,	 SIGINT,  SIGQUIT, SIGTERM,
					SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE };
	static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV };
	struct sigaction request = { .sa_handler = note_end };
	struct sigaction crash = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		sigaction(requests[i], &request, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &crash, NULL);
}

int screen_open(struct error *err)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail_usage(err,
				  "top needs a terminal; 'cganalyze report top' prints a table");
	catch_signals();
	/* These would fix the size for good. */
	unsetenv("COLUMNS");
	unsetenv("LINES");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return fail(err, "unknown terminal type '%s'; try TERM=xterm",
			    getenv("TERM") ?: "");
	atexit(screen_close);
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	has_colour = terminal_of_stdout().colour && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	for (size_t style = 1; has_colour && style < ARRAY_SIZE(styles); style++)
		init_pair(style, styles[style].colour, -1);
	return 0;
}

void screen_close(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(TAKE(screen));
}

int screen_columns(void)
{
	return COLS;
}

int screen_lines(void)
{
	return LINES;
}

void screen_clear(void)
{
	erase();
}

void screen_put(int line, int column, int width, enum screen_style style, const char *text)
{
	width = MIN(width, COLS - column);
	if (width <= 0 || move(line, column) == ERR)
		return;
	attr_set(styles[style].attributes, has_colour ? style : 0, NULL);
	printw("%*s", width, "");
	mvaddnstr(line, column, text, cell_fitting(text, width));
}

static bool has_hung_up(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

int screen_key(int timeout_ms)
{
	static const int keys[][2] = {
		{ KEY_ENTER, SCREEN_ENTER },   { KEY_BACKSPACE, SCREEN_BACKSPACE },
		{ KEY_UP, SCREEN_UP },	       { KEY_DOWN, SCREEN_DOWN },
		{ KEY_LEFT, SCREEN_LEFT },     { KEY_RIGHT, SCREEN_RIGHT },
		{ KEY_PPAGE, SCREEN_PAGE_UP }, { KEY_NPAGE, SCREEN_PAGE_DOWN },
		{ KEY_HOME, SCREEN_HOME },     { KEY_END, SCREEN_LAST },
	};
	wint_t key = 0;

	refresh();
	timeout(must_end ? 0 : timeout_ms);

	int kind = get_wch(&key);

	if (must_end || has_hung_up())
		return SCREEN_END;
	if (kind == OK)
		return key == '\n'		  ? SCREEN_ENTER :
		       key == '\b' || key == 0x7f ? SCREEN_BACKSPACE :
						    (int)key;
	for (size_t i = 0; kind == KEY_CODE_YES && i < ARRAY_SIZE(keys); i++)
		if ((int)key == keys[i][0])
			return keys[i][1];
	return SCREEN_NO_KEY;
}
