/*
 * The one way to read untrusted bytes. A read past the end fails the cursor: the first failure is
 * kept and later reads yield zeros, so a parser reads a whole layout and checks once.
 */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct cursor {
	const unsigned char *next, *end;
	bool swap; /* integers are in the other byte order */
	const char *failed; /* what the first failed read was after */
	uint64_t wanted; /* the bytes it needed, and */
	size_t had; /* those that were left */
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool swap)
{
	const unsigned char *start = bytes ? bytes : "";

	return (struct cursor){ .next = start, .end = start + (bytes ? size : 0), .swap = swap };
}

/* The same in place, for hot paths: the compiler's copy of a new cursor stalls the CPU. */
static inline void cursor_reset(struct cursor *cursor, const void *bytes, size_t size, bool swap)
{
	cursor->next = bytes;
	cursor->end = cursor->next + size;
	cursor->swap = swap;
	cursor->failed = NULL;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->next;
}

static inline bool cursor_failed(const struct cursor *cursor)
{
	return cursor->failed;
}

static inline void cursor_fail(struct cursor *cursor, uint64_t wanted, const char *what)
{
	if (!cursor->failed) {
		cursor->failed = what;
		cursor->wanted = wanted;
		cursor->had = cursor_left(cursor);
	}
	cursor->next = cursor->end;
}

/* The next `size` bytes, which may be unaligned, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size, const char *what)
{
	const void *bytes = cursor->next;

	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor_fail(cursor, size, what);
		return NULL;
	}
	cursor->next += size;
	return bytes;
}

static inline const void *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size,
				       const char *what)
{
	uint64_t size;

	return cursor_bytes(
		cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size, what);
}

/* A cursor over the next `size` bytes; an empty one if they are not there. */
static inline struct cursor cursor_narrow(struct cursor *cursor, uint64_t size, const char *what)
{
	const void *bytes = cursor_bytes(cursor, size, what);

	return cursor_over(bytes, bytes ? size : 0, cursor->swap);
}

#define DEFINE_CURSOR_READ(bits)                                                             \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor, const char *what) \
	{                                                                                    \
		uint##bits##_t value = 0;                                                    \
		const void *bytes = cursor_bytes(cursor, sizeof(value), what);               \
                                                                                             \
		if (bytes)                                                                   \
			memcpy(&value, bytes, sizeof(value));                                \
		return cursor->swap ? bswap_##bits(value) : value;                           \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

static inline uint8_t cursor_u8(struct cursor *cursor, const char *what)
{
	const uint8_t *byte = cursor_bytes(cursor, 1, what);

	return byte ? *byte : 0;
}

/* A text that ends in a NUL before the cursor does, or "". */
const char *cursor_string(struct cursor *cursor, const char *what);

/* Describes the first failure and returns -1; returns 0 if there was none. */
int cursor_check(const struct cursor *cursor, struct error *err);
