/*
 * The collector saves only what samples need, so it is told their addresses. Most of them repeat,
 * and this filter drops nearly all repeats at the cost of one look-up each.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vector.h"

enum { ADDRESS_SLOT_BITS = 16, NR_PID_SLOTS = 4096 };

/* All zeros is an empty one. */
struct addresses {
	VECTOR(uint64_t) fresh; /* the body of a REQUEST_ADDRESSES; the caller empties it */
	/* The rest is private. */
	uint32_t generations[NR_PID_SLOTS];
	uint64_t seen[1 << ADDRESS_SLOT_BITS];
};

void addresses_add(struct addresses *addresses, pid_t pid, const void *words, size_t count);

/* Their addresses may mean something else from now on. */
void addresses_forget_process(struct addresses *addresses, pid_t pid);
void addresses_forget_all(struct addresses *addresses);
