/*
 * Allocation that cannot fail, and resources that their scope releases.
 *
 * Running out of memory ends the program with a message. That is safe because no size comes from a
 * file unchecked, and because both programs leave their outputs sound when they are killed.
 */
#pragma once

#include <dirent.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN8(size) (((size) + 7) & ~(size_t)7)
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

void out_of_memory(void) __attribute__((noreturn));
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;
void *xmemdup(const void *bytes, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t max) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF(1) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0))) NEVER_NULL;

/* Zeros for a table that is read at random, in huge pages where the kernel has them. */
void *xalloc_table(size_t size) NEVER_NULL;
void free_table(void *table, size_t size);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/*
 * DEFINE_AUTO(struct ring *, ring_free) next to a destructor allows
 *
 *	AUTO(ring_free) struct ring *ring = ring_new(...);
 *	...
 *	return TAKE(ring);
 */
#define DEFINE_AUTO(type, destructor)                    \
	static inline void auto_##destructor(type *slot) \
	{                                                \
		if (*slot)                               \
			destructor(*slot);               \
	}
#define AUTO(destructor) __attribute__((cleanup(auto_##destructor)))
/* For a struct held by value, whose release function takes its address. */
#define SCOPED(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free)
#define AUTO_CLOSE AUTO(close)

#define EXCHANGE(variable, replacement)                \
	({                                             \
		__typeof__(variable) old = (variable); \
		(variable) = (replacement);            \
		old;                                   \
	})
#define TAKE(pointer) EXCHANGE(pointer, NULL)
#define TAKE_FD(fd) EXCHANGE(fd, -1)

static inline void auto_free(void *slot)
{
	free(*(void **)slot);
}

static inline void auto_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* For inputs only: closing an output can fail, so that stays an explicit, checked call. */
DEFINE_AUTO(FILE *, fclose)
DEFINE_AUTO(DIR *, closedir)
