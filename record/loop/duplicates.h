/*
 * A thread that is born while the events of -p are being opened may have inherited all of them,
 * some or none, and the kernel does not say which. So it gets its own, and it and its children may
 * then be seen by two descriptors of one event. Of those, one is listened to.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

struct duplicates {
	bool are_possible;
	struct map chosen; /* by thread, CPU and event */
};

void duplicates_expect(struct duplicates *duplicates);
/* Whether to drop a record that the descriptor `id` of `event` wrote. Ask once for each record. */
bool duplicates_contain(struct duplicates *duplicates, const void *event, uint64_t id, uint32_t tid,
			uint32_t cpu);
void duplicates_release(struct duplicates *duplicates);
