#include "analyze/render/cell.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <wchar.h>

#include "analyze/store/database.h"
#include "base/text.h"
#include "base/vector.h"

enum { RULER_SPACING = 10 };

/* The fewest digits that read back as the same number, and never the look of an integer. */
static char *exact_real(double real)
{
	char text[32];

	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if (strtod(text, NULL) == real)
			break;
	}
	return xasprintf("%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

char *cell_exact(sqlite3_stmt *row, int column)
{
	int type = sqlite3_column_type(row, column);

	if (type == SQLITE_NULL)
		return xstrdup("NULL");
	if (type == SQLITE_FLOAT)
		return exact_real(sqlite3_column_double(row, column));

	const char *bytes = sqlite3_column_blob(row, column);
	size_t size = sqlite3_column_bytes(row, column);

	if (type != SQLITE_BLOB)
		return text_printable(bytes, size);

	char *digits = xcalloc(size + 1, 2);

	text_hex(digits, bytes, size);
	return digits;
}

static int decimals_for_three_digits(double number)
{
	return fabs(number) < 9.995 ? 2 : fabs(number) < 99.95;
}

static char *duration(double ns)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	size_t unit = 0;

	if (ns == 0)
		return xstrdup("0");
	for (; fabs(ns) >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		ns /= 1000;
	return xasprintf("%.*f %s", unit ? decimals_for_three_digits(ns) : 0, ns, units[unit]);
}

static char *quantity(double number)
{
	static const char prefixes[] = "MGTPE";
	char grouped[32];
	size_t prefix = 0;

	if (fabs(number) < 100 && number != rint(number))
		return xasprintf("%.*f", decimals_for_three_digits(number), number);
	if (fabs(number) < 1e7)
		return xstrdup(sqlite3_snprintf(sizeof(grouped), grouped, "%,lld", llrint(number)));
	for (number /= 1e6; fabs(number) >= 999.5 && prefixes[prefix + 1]; prefix++)
		number /= 1000;
	return xasprintf("%.*f %c", decimals_for_three_digits(number), number, prefixes[prefix]);
}

static char *size(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;

	if (bytes == 0)
		return xstrdup("0");
	for (; fabs(bytes) >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return xasprintf("%.*f %s", unit ? decimals_for_three_digits(bytes) : 0, bytes,
			 units[unit]);
}

static bool ends_in(const char *name, const char *end)
{
	return strlen(name) >= strlen(end) && text_equal(name + strlen(name) - strlen(end), end);
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !text_equal(name, *names))
		names++;
	return *names;
}

char *cell_rounded(sqlite3_stmt *row, int column, bool in_ns)
{
	static const char *const ids[] = { "id", "pid", "tid", "ip", "offset", "function_start",
					   NULL };
	static const char *const amounts[] = { "period", "value", NULL };
	const char *name = sqlite3_column_name(row, column);
	double number = sqlite3_column_double(row, column);

	if (ends_in(name, "_id") || ends_in(name, "_key") || ends_in(name, "unix_ns") ||
	    is_among(name, ids))
		return cell_exact(row, column);
	if (ends_in(name, "percent"))
		return number > 0 && number < 0.05 ? xstrdup("<0.1%") : xasprintf("%.1f%%", number);
	if (ends_in(name, "_per_second")) {
		AUTO_FREE char *amount = in_ns ? duration(number) : quantity(number);

		return xasprintf("%s%s", amount, number == 0 ? "" : "/s");
	}
	if (ends_in(name, "_ns") ||
	    (in_ns && (ends_in(name, "period_sum") || is_among(name, amounts))))
		return duration(number);
	if (ends_in(name, "_bytes"))
		return size(number);
	if (text_equal(name, "ipc"))
		return xasprintf("%.2f", number);
	return quantity(number);
}

char *cell_sparkline_of(const double *values, size_t count)
{
	static const char *const levels[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	char *line = xcalloc(count + 1, strlen("█")), *end = line;
	double peak = 0;

	for (size_t i = 0; i < count; i++)
		peak = fmax(peak, values[i]);
	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, levels[values[i] > 0 ? (int)ceil(values[i] / peak * 8) : 0]);
	return line;
}

char *cell_sparkline(const char *series)
{
	SCOPED(vector_release) VECTOR(double) values = { 0 };

	for (const char *next = strchr(series, '['); next; next = strchr(next + 1, ',')) {
		double value = strtod(next + 1, NULL);

		vector_add(&values, isfinite(value) ? value : 0);
	}
	return cell_sparkline_of(values.items, values.len);
}

/* Writes a mark at its place, unless it does not fit or the last one reaches there. */
static void add_mark(char *ruler, size_t width, size_t at, const char *mark)
{
	size_t end = strlen(ruler);

	if (at < end || at + strlen(mark) > width)
		return;
	memset(ruler + end, ' ', at - end);
	stpcpy(ruler + at, mark);
}

char *cell_ruler(double start_ns, double step_ns, size_t width)
{
	/* Two digits tell a mark from the next. */
	int decimals = fmin(fmax(ceil(log10(1e9 / (step_ns * RULER_SPACING))) + 1, 0), 9);
	char *ruler = xcalloc(width + 1, 1);

	for (size_t at = 0; at < width; at += RULER_SPACING) {
		AUTO_FREE char *mark =
			xasprintf("|%.*fs", decimals, (start_ns + at * step_ns) / 1e9);

		add_mark(ruler, width, at, mark);
	}
	return ruler;
}

static struct tm local_time(double unix_ns)
{
	time_t seconds = fmin(fmax(unix_ns / 1e9, 0), UINT32_MAX);
	struct tm fields = { 0 };

	localtime_r(&seconds, &fields);
	return fields;
}

char *cell_clock_ruler(int64_t start_unix_ns, double step_ns, size_t width)
{
	bool spans_days = step_ns * width > 24 * 3600e9;

	if (step_ns * RULER_SPACING < 1e9)
		return NULL;

	char *ruler = xcalloc(width + 1, 1), mark[32];

	for (size_t at = 0; at < width; at += RULER_SPACING) {
		struct tm fields = local_time(start_unix_ns + at * step_ns);

		strftime(mark, sizeof(mark), spans_days ? "|%a %R" : "|%T", &fields);
		add_mark(ruler, width, at, mark);
	}
	return ruler;
}

char *cell_clock(int64_t unix_ns)
{
	struct tm fields = local_time(unix_ns);
	char text[64] = "";

	strftime(text, sizeof(text), "%F %T %Z", &fields);
	return text_printable(text, strlen(text));
}

char *cell_unnamed(const char *file, const uint64_t *function_start)
{
	if (!file)
		return xstrdup("[unknown]");

	const char *slash = strrchr(file, '/'), *base = slash ? slash + 1 : file;
	AUTO_FREE char *name = text_printable(base, strlen(base));

	if (function_start)
		return xasprintf("%s+0x%" PRIx64, name, *function_start);
	return *name == '[' ? TAKE(name) : xasprintf("[%s]", name);
}

char *cell_bar(double percent, size_t width)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	size_t length = lround(fmin(fabs(percent), 100) / 100 * width * 8);
	char *bar = xcalloc(width + 1, strlen("█")), *end = bar;

	for (; length >= 8; length -= 8)
		end = stpcpy(end, "█");
	stpcpy(end, eighths[length]);
	return bar;
}

/* Steps over one character, and returns its width. */
static size_t step(const char **text)
{
	wchar_t c = (unsigned char)**text;
	int len = c < 0x80 ? 1 : mbtowc(&c, *text, MB_CUR_MAX);

	*text += len > 0 ? len : 1;
	return c < 0x80 || wcwidth(c) < 0 ? 1 : wcwidth(c);
}

size_t cell_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step(&text);
	return width;
}

size_t cell_fitting(const char *text, size_t width)
{
	const char *end = text, *next = text;

	for (size_t used = 0; *next && (used += step(&next)) <= width;)
		end = next;
	return end - text;
}

char *cell_shortened(const char *text, size_t width)
{
	size_t rest = cell_width(text), indent = strspn(text, " ");

	if (rest <= width)
		return xstrdup(text);

	/* The end of a path says more than its beginning. */
	size_t head = indent + 4 < width ? indent + (width - indent) * 2 / 5 : width / 3;
	const char *tail = text;

	while (rest > width - head - 1)
		rest -= step(&tail);
	return xasprintf("%.*s…%s", (int)cell_fitting(text, head), text, tail);
}
