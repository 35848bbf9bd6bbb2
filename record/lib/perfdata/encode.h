/* The bodies of the features that the writer emits, the same in files and in pipes. */
#pragma once

#include "perfdata/description.h"

/* A compressed record holds this much at most, so that it fits even if nothing shrinks. */
enum { COMPRESSED_PIECE = 60 * 1024 };

/* Appends the feature's body. False if this file has no such feature. */
bool feature_encode(byte_vector *body, enum feature feature,
		    const struct file_description *description);

static inline void put_bytes(byte_vector *out, const void *bytes, size_t size)
{
	vector_append(out, bytes, size);
}

static inline void put_u32(byte_vector *out, uint32_t value)
{
	put_bytes(out, &value, sizeof(value));
}

static inline void put_u64(byte_vector *out, uint64_t value)
{
	put_bytes(out, &value, sizeof(value));
}

/* With its NUL. */
static inline void put_text(byte_vector *out, const char *text)
{
	put_bytes(out, text, strlen(text) + 1);
}

/* Zeros, until what was added since `start` is a multiple of 8 bytes. */
static inline void put_padding(byte_vector *out, size_t start)
{
	put_bytes(out, &(uint64_t){ 0 }, (start - out->len) % 8);
}
