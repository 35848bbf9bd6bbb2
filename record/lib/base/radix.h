/* A radix sort, for the hundreds of thousands of functions that a large program has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

enum { RADIX_BITS = 11, RADIX_DIGITS = 1 << RADIX_BITS };

static inline uint64_t radix_key(const char *items, size_t index, size_t size)
{
	return *(const uint64_t *)(const void *)(items + index * size);
}

/* Inlined, it copies items of a known size. Returns the items, which may have moved. */
static inline __attribute__((always_inline)) void *radix_sort(void *unsorted, size_t count,
							      size_t size)
{
	char *items = unsorted;
	uint64_t varying = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= radix_key(items, i, size) ^ radix_key(items, 0, size);
		is_sorted &= radix_key(items, i, size) >= radix_key(items, i - 1, size);
	}

	AUTO_FREE char *spare = is_sorted ? NULL : xreallocarray(NULL, count, size);

	for (int shift = 0; !is_sorted && shift < 64; shift += RADIX_BITS) {
		size_t next[RADIX_DIGITS] = { 0 }, before = 0;

		if ((varying >> shift) % RADIX_DIGITS == 0)
			continue;
		for (size_t i = 0; i < count; i++)
			next[(radix_key(items, i, size) >> shift) % RADIX_DIGITS]++;
		for (size_t digit = 0; digit < RADIX_DIGITS; digit++)
			before += EXCHANGE(next[digit], before);
		for (size_t i = 0; i < count; i++) {
			size_t place = next[(radix_key(items, i, size) >> shift) % RADIX_DIGITS]++;

			memcpy(spare + place * size, items + i * size, size);
		}
		spare = EXCHANGE(items, spare);
	}
	return items;
}

/* For a VECTOR of structs whose first member is `uint64_t start`. Equal ones keep their order. */
#define vector_sort_by_start(vector)                                                             \
	((vector)->items = radix_sort((vector)->items, (vector)->len, sizeof(*(vector)->items)), \
	 (vector)->cap = (vector)->len)
