/* Puts a view of `top` on the screen. */
#pragma once

#include "analyze/commands/top/view.h"

#define TOP_KEYS                                                              \
	"Keys:\n"                                                             \
	"  Up, Down     choose a row\n"                                       \
	"  Enter, Esc   show its functions and why it is slow; go back\n"     \
	"  c w b m n    sort by CPU, waiting, blocked, memory or name\n"      \
	"  g            group by cgroup, container, pod, namespace or unit\n" \
	"  /            filter by name; Esc clears the filter\n"              \
	"  Space, l     pause; go back to the live view\n"                    \
	"  Left, Right  step through time; < and > take larger steps\n"       \
	"  + -          make the window of time longer or shorter\n"          \
	"  ?, q         help; quit\n"

/* How many rows each report of the details has room for. */
int draw_detail_rows(void);

/* Scrolls the list to the cursor. */
void draw_view(struct view *view);
