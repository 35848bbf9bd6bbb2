#include "analyze/commands/top/view.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>
#include <wchar.h>

#include "analyze/render/screen.h"
#include "base/clock.h"
#include "base/text.h"

static const char *const levels[] = { "cgroup", "container", "pod", "namespace", "unit" };
static const int64_t widths_s[] = { 1, 2, 5, 10, 30, 60, 300, 900, 3600 };

void view_release(struct view *view)
{
	detail_release(&view->detail);
	top_rows_release(&view->rows);
	vector_release(&view->shown);
	free(view->chosen);
	free(view->opened);
	free(view->opened_label);
}

const char *view_level(const struct view *view)
{
	return levels[view->level];
}

static int64_t window_width(const struct view *view)
{
	int64_t second = NSEC_PER_SEC;

	return view->width_ns ?: MAX((view->extent.interval_ns + second / 2) / second, 1) * second;
}

void view_place_window(struct view *view)
{
	struct time_span all = view->extent.span;
	int64_t width_ns = window_width(view);
	int64_t end_ns = view->is_paused ? view->window.end_ns : all.end_ns;

	view->window.end_ns = MIN(MAX(end_ns, all.start_ns + width_ns), all.end_ns);
	view->window.start_ns = MAX(view->window.end_ns - width_ns, all.start_ns);
}

/* The idle task is no suspect, so it comes last. */
static int compare_rows(const void *left, const void *right, void *sort_key)
{
	const struct top_row *a = *(const struct top_row *const *)left;
	const struct top_row *b = *(const struct top_row *const *)right;
	int sort = *(const int *)sort_key;
	int order = sort == SORT_BY_NAME ?
			    0 :
			    COMPARE(fmax(b->figures[sort], 0), fmax(a->figures[sort], 0));

	return COMPARE(a->is_idle, b->is_idle) ?: order ?: strcmp(a->label, b->label);
}

void view_arrange(struct view *view)
{
	view->shown.len = 0;
	vector_for_each(row, &view->rows)
		if (strcasestr(row->label, view->filter))
			vector_add(&view->shown, row);
	if (view->shown.len)
		qsort_r(view->shown.items, view->shown.len, sizeof(void *), compare_rows,
			&view->sort);
	view->cursor = 0;
	for (size_t i = 0; i < view->shown.len; i++)
		if (text_equal(view->shown.items[i]->label, view->chosen))
			view->cursor = i;
}

static void move_cursor(struct view *view, long distance)
{
	if (!view->shown.len)
		return;
	view->cursor = MAX(MIN((long)view->cursor + distance, (long)view->shown.len - 1), 0);
	free(EXCHANGE(view->chosen, xstrdup(view->shown.items[view->cursor]->label)));
}

static void type(struct view *view, int key)
{
	size_t len = strlen(view->filter);

	if (key == SCREEN_ENTER || key == SCREEN_ESCAPE) {
		view->is_typing = false;
		len = key == SCREEN_ENTER ? len : 0;
	} else if (key == SCREEN_BACKSPACE) {
		while (len && (view->filter[--len] & 0xc0) == 0x80)
			continue;
	} else if (text_is_harmless(key) && len + MB_LEN_MAX < MAX_FILTER) {
		len += MAX(wctomb(view->filter + len, key), 0);
	}
	view->filter[len] = '\0';
}

static void resize_window(struct view *view, int direction)
{
	int64_t now_s = window_width(view) / NSEC_PER_SEC, next_s = now_s;

	for (size_t i = 0; i < ARRAY_SIZE(widths_s); i++)
		if (direction > 0 ? widths_s[i] > now_s && next_s == now_s : widths_s[i] < now_s)
			next_s = widths_s[i];
	view->width_ns = next_s * NSEC_PER_SEC;
}

static void step(struct view *view, int windows)
{
	view->window.end_ns += windows * window_width(view);
	view->is_paused = view->window.end_ns < view->extent.span.end_ns;
}

static void open_details(struct view *view, const struct top_row *row)
{
	detail_release(&view->detail);
	free(EXCHANGE(view->opened, row && row->cgroup ? xstrdup(row->cgroup) : NULL));
	free(EXCHANGE(view->opened_label, row ? xstrdup(row->label) : NULL));
}

/* Returns false for a key that is not about time. */
static bool take_time_key(struct view *view, int key)
{
	if (key == SCREEN_LEFT || key == SCREEN_RIGHT)
		step(view, key == SCREEN_LEFT ? -1 : 1);
	else if (key == '<' || key == '>')
		step(view, key == '<' ? -HISTORY_STEPS : HISTORY_STEPS);
	else if (key == '+' || key == '-')
		resize_window(view, key == '+' ? 1 : -1);
	else if (key == ' ' || key == 'l')
		view->is_paused = key == ' ' && !view->is_paused;
	else
		return false;
	/* The reports that are running are about another time. */
	detail_release(&view->detail);
	return true;
}

static enum view_need take_list_key(struct view *view, int key)
{
	static const char sort_keys[] = "cwbmn"; /* in the order of the figures */

	switch (key) {
	case SCREEN_UP:
	case SCREEN_DOWN:
		move_cursor(view, key == SCREEN_UP ? -1 : 1);
		break;
	case SCREEN_PAGE_UP:
	case SCREEN_PAGE_DOWN:
		move_cursor(view, key == SCREEN_PAGE_UP ? -screen_lines() / 2 : screen_lines() / 2);
		break;
	case SCREEN_HOME:
		free(TAKE(view->chosen));
		break;
	case SCREEN_LAST:
		move_cursor(view, view->shown.len);
		break;
	case '/':
		view->is_typing = true;
		break;
	case SCREEN_ESCAPE:
		view->filter[0] = '\0';
		break;
	case 'g':
		view->level = (view->level + 1) % ARRAY_SIZE(levels);
		return NEEDS_DATA;
	case SCREEN_ENTER:
		open_details(view, view->shown.len ? view->shown.items[view->cursor] : NULL);
		return NEEDS_DATA;
	default:
		if (key > 0 && key < CHAR_MAX && strchr(sort_keys, key)) {
			view->sort = strchr(sort_keys, key) - sort_keys;
			free(TAKE(view->chosen));
		}
	}
	return NEEDS_NOTHING;
}

enum view_need view_take_key(struct view *view, int key)
{
	enum view_need need = NEEDS_NOTHING;

	if (key == SCREEN_NO_KEY)
		return NEEDS_NOTHING;
	if (key == SCREEN_END || (key == 'q' && !view->is_typing))
		return NEEDS_END;
	if (view->is_typing)
		type(view, key);
	else if (view->shows_help || key == '?' || key == 'h')
		view->shows_help = !view->shows_help;
	else if (take_time_key(view, key))
		need = NEEDS_DATA;
	else if (!view->opened)
		need = take_list_key(view, key);
	else if (key == SCREEN_ESCAPE || key == SCREEN_BACKSPACE)
		open_details(view, NULL);
	view_arrange(view);
	return need;
}
