#include "base/diagnostics.h"

#include "base/memory.h"

void diagnose(struct diagnostics *diagnostics, const char *name, const char *affects,
	      uint64_t count, const char *detail_format, ...)
{
	bool added;
	va_list args;

	if (!count)
		return;

	struct diagnostic *tally = map_get(&diagnostics->by_name, name, strlen(name), &added);

	if (__builtin_add_overflow(tally->count, count, &tally->count))
		tally->count = UINT64_MAX;
	if (!added)
		return;
	tally->name = map_key(&diagnostics->by_name, tally);
	tally->affects = xstrdup(affects);
	va_start(args, detail_format);
	tally->detail = xvasprintf(detail_format, args);
	va_end(args);
}

void diagnostics_clear(struct diagnostics *diagnostics)
{
	diagnostics_for_each(tally, diagnostics) {
		free(tally->affects);
		free(tally->detail);
	}
	map_clear(&diagnostics->by_name);
}
