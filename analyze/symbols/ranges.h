/*
 * Address ranges, each with something attached: the symbols of a file, the lines of a JIT map, the
 * units of DWARF. They are added in any order, sorted once, and then searched. One array holds
 * them all and owns nothing, so a hundred thousand symbols cost one allocation.
 */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct range {
	uint64_t start;
	uint32_t size;
	uint32_t tag; /* the user's own */
	union {
		const char *name;
		void *entry;
	};
};

typedef VECTOR(struct range) range_vector;

/* The size from start to end, or 0 if that is none that code could have. */
static inline uint32_t range_size(uint64_t start, uint64_t end)
{
	return start < end && end - start <= UINT32_MAX ? end - start : 0;
}

static inline uint64_t range_end(const struct range *range)
{
	return range->start + range->size;
}

/* By start, in linear time; ranges that start together keep their order. */
void ranges_sort(range_vector *ranges);

/* The innermost range around an address, or NULL. */
const struct range *ranges_find(const range_vector *ranges, uint64_t address);
const char *ranges_name(const range_vector *ranges, uint64_t address);
