#include "base/vector.h"

#include <sys/param.h>

#include "base/memory.h"

void *vector_grow(void *items, size_t *cap, size_t wanted, size_t item_size)
{
	*cap = MAX(MAX(*cap * 2, 4), wanted);
	return xreallocarray(items, *cap, item_size);
}

void vector_release(void *vector)
{
	void *items;

	memcpy(&items, vector, sizeof(items));
	free(items);
	memset(vector, 0, sizeof(byte_vector));
}
