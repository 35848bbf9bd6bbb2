#include "analyze/render/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

struct terminal terminal_of_stdout(void)
{
	struct terminal terminal = { 0 };
	struct winsize size;
	uint64_t columns;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
		terminal.columns = size.ws_col ?: 80;
		terminal.lines = size.ws_row ?: 24;
		terminal.colour =
			!*(getenv("NO_COLOR") ?: "") && !text_equal(getenv("TERM"), "dumb");
	}
	if (text_to_u64(getenv("COLUMNS") ?: "", &columns) && columns)
		terminal.columns = columns;
	return terminal;
}
