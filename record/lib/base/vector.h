/* A growing array of any type. All zeros is an empty one; growing moves the items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t len, cap; \
	}

typedef VECTOR(char) byte_vector;

/* Makes room for `more` items beyond len. */
#define vector_reserve(vector, more)                                                   \
	((vector)->cap - (vector)->len >= (more) ?                                     \
		 (void)0 :                                                             \
		 (void)((vector)->items = vector_grow((vector)->items, &(vector)->cap, \
						      (vector)->len + (more),          \
						      sizeof(__typeof__(*(vector)->items)))))

/* Adds one item; a compound literal may stand for it. */
#define vector_add(vector, ...)                                 \
	({                                                      \
		vector_reserve(vector, 1);                      \
		(vector)->items[(vector)->len] = (__VA_ARGS__); \
		&(vector)->items[(vector)->len++];              \
	})

#define vector_append(vector, source, count)                                     \
	do {                                                                     \
		size_t appended = (count);                                       \
		vector_reserve(vector, appended);                                \
		if (appended)                                                    \
			memcpy((vector)->items + (vector)->len, source,          \
			       appended * sizeof(__typeof__(*(vector)->items))); \
		(vector)->len += appended;                                       \
	} while (0)

#define vector_for_each(item, vector)                                \
	for (__typeof__ (&*(vector)->items)(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->len; (item)++)

#define vector_sort(vector, compare)                                            \
	((vector)->len ? qsort((vector)->items, (vector)->len,                  \
			       sizeof(__typeof__(*(vector)->items)), compare) : \
			 (void)0)

/* Three-way comparison of two numbers, for vector_sort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Takes the address of any VECTOR and leaves it empty, so SCOPED(vector_release) works. */
void vector_release(void *vector);

void *vector_grow(void *items, size_t *cap, size_t wanted, size_t item_size)
	__attribute__((returns_nonnull));
