#include "base/units.h"

#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define NSEC_PER_HOUR (3600 * NSEC_PER_SEC)
#define MAX_DURATION_NS (NSEC_PER_HOUR * 24 * 366 * 10)
#define MAX_BYTES (1ULL << 60)

struct unit {
	const char *spellings;
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", NSEC_PER_USEC },
	{ "ms", NSEC_PER_MSEC },
	{ "s sec", NSEC_PER_SEC },
	{ "m min", 60 * NSEC_PER_SEC },
	{ "h", NSEC_PER_HOUR },
	{ "d", 24 * NSEC_PER_HOUR },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "B", 1 },
	{ "K KB KiB", 1ULL << 10 },
	{ "M MB MiB", 1ULL << 20 },
	{ "G GB GiB", 1ULL << 30 },
	{ "T TB TiB", 1ULL << 40 },
	{ 0 },
};

/* 0 if it is none of the units. */
static uint64_t factor_of(const char *word, const struct unit *units)
{
	for (; units->spellings; units++) {
		AUTO_FREE char *copy = xstrdup(units->spellings);

		for (char *rest = copy, *spelling; (spelling = strsep(&rest, " "));)
			if (strcasecmp(word, spelling) == 0)
				return units->factor;
	}
	return 0;
}

static bool parse(const char *text, const struct unit *units, uint64_t bare, uint64_t most,
		  uint64_t *amount)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest;
	long double number = strtold(copy, &rest);

	if (rest == copy)
		return false;

	const char *word = text_next_item(&rest, "");
	uint64_t factor = word ? factor_of(word, units) : bare;

	if (!factor || !(number >= 0 && number * factor <= most))
		return false;
	*amount = number * factor + 0.5L;
	return true;
}

bool duration_parse(const char *text, uint64_t bare_ns, uint64_t *duration_ns)
{
	return parse(text, time_units, bare_ns, MAX_DURATION_NS, duration_ns);
}

bool size_parse(const char *text, uint64_t bare_bytes, uint64_t *bytes)
{
	return parse(text, size_units, bare_bytes, MAX_BYTES, bytes);
}
