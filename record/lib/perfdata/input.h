/* The bytes of a file or a pipe, buffered so that a record can be looked at in one piece. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/memory.h"

struct input {
	int fd;
	uint64_t offset; /* in the file, of the first byte not yet consumed */
	uint64_t limit; /* nothing is read beyond this offset; it may be raised */
	int read_errno; /* set if the input ended through an error */
	bool is_live; /* its writer may add more, and input_awaits() says so */
	/* The rest is private. */
	unsigned char *buffer, *next, *end;
	struct XXH3_state_s *hash;
};

/* Takes the descriptor over. */
struct input *input_new(int fd);
void input_free(struct input *input);

/* For a regular file: goes on with this part of it, as if nothing had been read. */
int input_select(struct input *input, uint64_t offset, uint64_t limit);

void input_refill(struct input *input, size_t size);

/* The next `size` bytes (at most 64 KiB), or as many as there are. Good until the next peek. */
static inline struct cursor input_peek(struct input *input, size_t size, bool swap)
{
	if ((size_t)(input->end - input->next) < size)
		input_refill(input, size);

	size_t have = input->end - input->next;

	return (struct cursor){ .next = input->next,
				.end = input->next + (have < size ? have : size),
				.swap = swap };
}

bool input_refill_without_waiting(struct input *input, size_t size);

/* Whether the input is live, and its next `size` bytes have not been written yet. */
static inline bool input_awaits(struct input *input, size_t size)
{
	return input->is_live && (size_t)(input->end - input->next) < size &&
	       !input_refill_without_waiting(input, size);
}

/* At most what the last peek gave. */
static inline void input_consume(struct input *input, size_t size)
{
	input->next += size;
	input->offset += size;
}

/* Consumes any number of bytes, and adds them to `copy` unless that is NULL. False at the end. */
bool input_take(struct input *input, uint64_t size, byte_vector *copy);

/* Both read no more. The second also forgets what was read ahead. */
void input_stop(struct input *input);
void input_end_here(struct input *input);

/* Copies what is left into a temporary file, which it returns, or -1. */
int input_spool(struct input *input, struct error *err);

/* At the end: of all bytes read. It has no seed, so it is the same in every release. */
struct digest input_digest(struct input *input);
