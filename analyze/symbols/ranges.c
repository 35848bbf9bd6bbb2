#include "analyze/symbols/ranges.h"

#include <stdbool.h>

#include "base/memory.h"
#include "base/radix.h"

enum { MAX_NESTED = 8 }; /* assembly has entry points within functions, but never many */

void ranges_sort(range_vector *ranges)
{
	vector_sort_by_start(ranges);
}

/* How many start at or before an address. A branch here would be mispredicted half the time. */
static size_t count_up_to(const range_vector *ranges, uint64_t address)
{
	const struct range *first = ranges->items;

	if (!ranges->len)
		return 0;
	for (size_t left = ranges->len; left > 1;) {
		size_t half = left / 2;

		left -= half;
		__builtin_prefetch(first + left / 2);
		__builtin_prefetch(first + half + left / 2);
		first += first[half].start <= address ? half : 0;
	}
	return first - ranges->items + (first->start <= address);
}

const struct range *ranges_find(const range_vector *ranges, uint64_t address)
{
	size_t low = count_up_to(ranges, address);

	for (size_t back = 1; back <= low && back <= MAX_NESTED; back++) {
		const struct range *range = &ranges->items[low - back];

		if (address - range->start < range->size)
			return range;
	}
	return NULL;
}

const char *ranges_name(const range_vector *ranges, uint64_t address)
{
	const struct range *range = ranges_find(ranges, address);

	return range ? range->name : NULL;
}
