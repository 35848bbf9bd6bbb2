#include "analyze/query/time_option.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define SECOND ((int64_t)NSEC_PER_SEC)
/* About the year 2116: sums and differences of two such times still fit 64 bits. */
#define MAX_NS (INT64_MAX / 2)
#define LARGEST_SLIP_NS (6 * 3600 * SECOND)

/* Reads ".5", if it is there, as that much of a second. */
static int64_t read_fraction(const char **text)
{
	int64_t ns = 0, unit_ns = SECOND;

	if (**text == '.')
		for (++*text; isdigit((unsigned char)**text); ++*text)
			ns += (**text - '0') * (unit_ns /= 10);
	return ns;
}

/* HH:MM[:SS[.FRACTION]]. Returns what follows it, or NULL. */
static const char *read_clock(const char *text, struct tm *fields, int64_t *fraction_ns)
{
	const char *rest = strptime(text, "%H:%M", fields);

	if (rest && *rest == ':' && (rest = strptime(rest, ":%S", fields)))
		*fraction_ns = read_fraction(&rest);
	return rest;
}

static bool parse_zone(const char *text, struct time_option *time)
{
	struct tm zone = { 0 };

	time->has_zone = *text;
	if (*text && !text_equal(text, " UTC") && !text_equal(strptime(text, "%z", &zone), ""))
		return false;
	time->zone_seconds = zone.tm_gmtoff;
	return true;
}

static int64_t unix_seconds_of(struct tm *fields, const struct time_option *time)
{
	fields->tm_isdst = -1;
	return time->has_zone ? timegm(fields) - time->zone_seconds : mktime(fields);
}

static bool parse_time_of_day(const char *text, struct time_option *time)
{
	struct tm fields = { 0 };
	int64_t fraction_ns = 0;
	const char *rest = read_clock(text, &fields, &fraction_ns);

	time->kind = TIME_OF_DAY;
	time->ns =
		(fields.tm_hour * 3600 + fields.tm_min * 60 + fields.tm_sec) * SECOND + fraction_ns;
	return rest && parse_zone(rest, time);
}

/* 20250301T040506.123Z, alone or as the end of a file's name. */
static const char *read_stamp(const char *text, struct tm *fields, int64_t *fraction_ns)
{
	const char *t = strrchr(text, 'T');
	size_t date_len = strlen("20250301");

	if (!t || t < text + date_len || (t > text + date_len && t[-date_len - 1] != '.'))
		return NULL;

	const char *rest = strptime(t - date_len, "%Y%m%dT%H%M%S", fields);

	if (rest)
		*fraction_ns = read_fraction(&rest);
	return rest;
}

static bool parse_date(const char *text, struct time_option *time)
{
	struct tm fields = { 0 };
	int64_t fraction_ns = 0;
	const char *rest = read_stamp(text, &fields, &fraction_ns);

	if (!rest && (rest = strptime(text, "%Y-%m-%d", &fields)) && *rest && strchr("T ", *rest))
		rest = read_clock(rest + 1, &fields, &fraction_ns);
	if (!rest || !parse_zone(rest, time))
		return false;

	int day = fields.tm_mday;
	int64_t seconds = unix_seconds_of(&fields, time);

	/* The C library would make 2 March of 30 February. */
	if (fields.tm_mday != day || seconds < 0 || seconds >= MAX_NS / SECOND)
		return false;
	time->kind = TIME_UNIX;
	time->ns = seconds * SECOND + fraction_ns;
	return true;
}

static bool parse_duration(const char *text, struct time_option *time)
{
	const char *digits = text + (*text == '-');
	uint64_t ns;

	if (!isdigit((unsigned char)digits[*digits == '.']) || !duration_parse(digits, SECOND, &ns))
		return false;
	*time = (struct time_option){ .kind = digits == text ? TIME_SINCE_START : TIME_BEFORE_END,
				      .ns = ns };
	return true;
}

int time_option_parse(const char *text, struct time_option *time, struct error *err)
{
	AUTO_FREE char *clean = xstrdup(text + strspn(text, " \t"));
	size_t len = strlen(clean);

	while (len && isspace((unsigned char)clean[len - 1]))
		clean[--len] = '\0';
	for (char *c = clean; *c; c++) {
		*c = toupper((unsigned char)*c);
		if (*c == ',' && memchr(clean, ':', c - clean)) /* as `date -Ins` writes it */
			*c = '.';
	}
	if (parse_duration(clean, time) || parse_date(clean, time) ||
	    parse_time_of_day(clean, time))
		return 0;
	return fail_usage(err, "cannot read the time '%s'; give " TIME_OPTION_HELP, text);
}

int time_window_parse(const char *text, struct time_window *window, struct error *err)
{
	const char *dots = strstr(text, "..");

	if (!dots)
		return fail_usage(err, "'%s' is not a window; write FROM..TO, as in 03:00..03:05",
				  text);

	AUTO_FREE char *from = xstrndup(text, dots - text);
	const char *to = dots + strlen("..");

	*window = (struct time_window){ 0 };
	if (from[strspn(from, " ")] && time_option_parse(from, &window->from, err) < 0)
		return -1;
	return to[strspn(to, " ")] ? time_option_parse(to, &window->to, err) : 0;
}

/* The time of day, `days` after the day of `near_unix_ns`. A day may have 23 or 25 hours. */
static int64_t on_day(const struct time_option *time, int64_t near_unix_ns, int days)
{
	time_t near = near_unix_ns / SECOND + time->zone_seconds;
	struct tm fields;

	(time->has_zone ? gmtime_r : localtime_r)(&near, &fields);
	fields.tm_mday += days;
	fields.tm_hour = time->ns / SECOND / 3600;
	fields.tm_min = time->ns / SECOND / 60 % 60;
	fields.tm_sec = time->ns / SECOND % 60;
	return unix_seconds_of(&fields, time) * SECOND + time->ns % SECOND;
}

static int64_t last_until(const struct time_option *time, int64_t unix_ns)
{
	int64_t that_day = on_day(time, unix_ns, 0);

	return that_day <= unix_ns ? that_day : on_day(time, unix_ns, -1);
}

static int64_t first_after(const struct time_option *time, int64_t unix_ns)
{
	return on_day(time, last_until(time, unix_ns), 1);
}

/* A time of day is the latest one in the data or, if the data has none, the nearest. */
static int64_t place(const struct time_option *time, int64_t start_unix_ns, int64_t duration_ns)
{
	if (time->kind == TIME_BEFORE_END)
		return duration_ns - time->ns;
	if (time->kind != TIME_OF_DAY)
		return time->ns - (time->kind == TIME_UNIX ? start_unix_ns : 0);

	int64_t earlier = last_until(time, start_unix_ns + duration_ns) - start_unix_ns;
	int64_t later = first_after(time, start_unix_ns + duration_ns) - start_unix_ns;

	return -earlier < later - duration_ns ? earlier : later;
}

/* 22:15 to 22:14 is a slip, unless the data goes on to the next day's 22:14. 23:00 to 06:00 is
 * none. */
static bool is_reversed(const struct time_window *window, int64_t to_ns, int64_t duration_ns)
{
	int64_t back_ns = window->from.ns - window->to.ns;

	return window->from.kind == TIME_OF_DAY && window->to.kind == TIME_OF_DAY && back_ns >= 0 &&
	       back_ns < LARGEST_SLIP_NS && to_ns > duration_ns;
}

int time_window_place(const struct time_window *window, int64_t start_unix_ns, int64_t duration_ns,
		      int64_t *from_ns, int64_t *to_ns, struct error *err)
{
	const struct time_option *from = &window->from, *to = &window->to;

	if (time_window_needs_wall_clock(window) &&
	    (start_unix_ns < 0 || duration_ns < 0 || start_unix_ns > MAX_NS - duration_ns))
		return fail(err,
			    "the recorded dates are out of range; give seconds since the start");
	*from_ns = from->kind ? place(from, start_unix_ns, duration_ns) : INT64_MIN;
	*to_ns = to->kind ? place(to, start_unix_ns, duration_ns) : INT64_MAX;
	/* With both ends given, a time of day takes its date from the other end. */
	if (from->kind && to->kind == TIME_OF_DAY)
		*to_ns = first_after(to, start_unix_ns + *from_ns) - start_unix_ns;
	else if (from->kind == TIME_OF_DAY && to->kind)
		*from_ns = last_until(from, start_unix_ns + *to_ns - 1) - start_unix_ns;
	if (*from_ns >= *to_ns || is_reversed(window, *to_ns, duration_ns))
		return fail_usage(err, "the start of the window must be earlier than its end");
	return 0;
}
