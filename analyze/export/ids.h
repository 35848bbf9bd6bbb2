/* Finding a table's row by id, in a vector of structs that begin with the id and ascend by it. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

#define find_by_id(rows, id)                                                                     \
	((__typeof__((rows)->items))find_row((rows)->items, (rows)->len, sizeof(*(rows)->items), \
					     id))

static inline int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static inline void *find_row(void *rows, size_t count, size_t size, int64_t id)
{
	if (!count)
		return NULL;

	/* Ids are consecutive, unless a recording was dropped. */
	uint64_t guess = (uint64_t)id - *(const uint64_t *)rows;

	if (guess < count && compare_ids(&id, (char *)rows + guess * size) == 0)
		return (char *)rows + guess * size;
	return bsearch(&id, rows, count, size, compare_ids);
}
