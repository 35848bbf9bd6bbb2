/* The two wire types of Protocol Buffers that pprof uses, appended to a byte vector. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

enum { PROTOBUF_VARINT = 0, PROTOBUF_BYTES = 2 };

/* Without a field number: an item of a packed list. */
static inline void protobuf_varint(byte_vector *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vector_add(message, (char)(value | 0x80));
	vector_add(message, (char)value);
}

static inline void protobuf_number(byte_vector *message, unsigned int field, uint64_t value)
{
	protobuf_varint(message, field << 3 | PROTOBUF_VARINT);
	protobuf_varint(message, value);
}

static inline void protobuf_bytes(byte_vector *message, unsigned int field, const char *bytes,
				  size_t size)
{
	protobuf_varint(message, field << 3 | PROTOBUF_BYTES);
	protobuf_varint(message, size);
	vector_append(message, bytes, size);
}

/* Moves a finished message or packed list into `message`, and leaves `inner` empty for the next. */
static inline void protobuf_nest(byte_vector *message, unsigned int field, byte_vector *inner)
{
	protobuf_bytes(message, field, inner->items, inner->len);
	inner->len = 0;
}
