#include "analyze/symbols/ranges.h"

#include <stdbool.h>

#include "base/memory.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
	MAX_NESTED = 8, /* assembly has entry points within functions, but never many */
};

static void sort_by_digit(const struct range *from, struct range *to, size_t count, int shift)
{
	size_t next[DIGITS] = { 0 }, before = 0;

	for (size_t i = 0; i < count; i++)
		next[(from[i].start >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++)
		before += EXCHANGE(next[digit], before);
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

void ranges_sort(range_vector *ranges)
{
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < ranges->len; i++) {
		varying |= ranges->items[i].start ^ ranges->items[0].start;
		sorted &= ranges->items[i].start >= ranges->items[i - 1].start;
	}
	if (sorted)
		return;

	AUTO_FREE struct range *spare = xreallocarray(NULL, ranges->len, sizeof(*spare));

	for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGITS == 0)
			continue;
		sort_by_digit(ranges->items, spare, ranges->len, shift);
		spare = EXCHANGE(ranges->items, spare);
	}
	ranges->cap = ranges->len;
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
