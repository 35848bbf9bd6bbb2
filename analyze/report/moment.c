#include "analyze/report/moment.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

/* About the year 2116: sums and differences of two such times still fit 64 bits. */
#define MAX_NS (INT64_MAX / 2)

/* Reads ".5", if it is there, as that much of `unit_ns`. */
static int64_t read_fraction(const char **text, int64_t unit_ns)
{
	int64_t ns = 0;

	if (**text == '.')
		for (++*text; isdigit((unsigned char)**text); ++*text)
			ns += (**text - '0') * (unit_ns /= 10);
	return ns;
}

static bool parse_duration(const char *text, int64_t *ns)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = {
		{ "", NSEC_PER_SEC },	      { "ns", 1 },
		{ "us", NSEC_PER_USEC },      { "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },	      { "m", 60 * NSEC_PER_SEC },
		{ "min", 60 * NSEC_PER_SEC }, { "h", 3600 * NSEC_PER_SEC },
	};
	const char *unit = text + strspn(text, "0123456789. ");
	char *after_whole;

	if (!isdigit((unsigned char)text[*text == '.']))
		return false;

	int64_t whole = strtoll(text, &after_whole, 10);
	const char *rest = after_whole;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name) != 0 || whole >= MAX_NS / units[i].ns)
			continue;
		*ns = whole * units[i].ns + read_fraction(&rest, units[i].ns);
		return rest + strspn(rest, " ") == unit;
	}
	return false;
}

static bool parse_iso(const char *text, int64_t *ns)
{
	struct tm fields = { .tm_isdst = -1 }, zone = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &fields);
	int64_t fraction_ns = 0;

	if (rest && *rest && strchr("T ", *rest))
		rest = strptime(rest + 1, "%H:%M", &fields);
	if (rest && *rest == ':' && (rest = strptime(rest, ":%S", &fields)))
		fraction_ns = read_fraction(&rest, NSEC_PER_SEC);
	if (!rest)
		return false;

	bool is_local = !*rest;
	int day = fields.tm_mday;

	if (!is_local && !text_equal(rest, " UTC") && !text_equal(strptime(rest, "%z", &zone), ""))
		return false;

	int64_t seconds = is_local ? mktime(&fields) : timegm(&fields) - zone.tm_gmtoff;

	/* Both calls would make 2 March of 30 February. */
	if (fields.tm_mday != day || seconds < 0 || seconds >= MAX_NS / (int64_t)NSEC_PER_SEC)
		return false;
	*ns = seconds * NSEC_PER_SEC + fraction_ns;
	return true;
}

bool moment_parse(const char *text, struct moment *moment)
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
	moment->kind = strchr(clean, '-') ? MOMENT_UNIX : MOMENT_SINCE_START;
	return (moment->kind == MOMENT_UNIX ? parse_iso : parse_duration)(clean, &moment->ns);
}
