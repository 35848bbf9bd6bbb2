/*
 * A list of the kernel's symbols, as /proc/kallsyms gives it. Addresses are those of the boot on
 * which it was made. It gives no sizes: a function ends where the next symbol starts.
 */
#pragma once

#include "analyze/symbols/ranges.h"
#include "base/map.h"
#include "base/memory.h"

#define LIVE_KALLSYMS "/proc/kallsyms"

enum { SMALLEST_PAGE = 4096 };

struct kallsyms {
	char *path, *text;
	range_vector core;
	struct map modules; /* of range_vector, by name */
	bool has_hidden_addresses;
};

/* NULL if the file cannot be read, lists no function, or hides their addresses. */
struct kallsyms *kallsyms_read(const char *path, struct error *err);
void kallsyms_free(struct kallsyms *list);
DEFINE_AUTO(struct kallsyms *, kallsyms_free)

/* The address of a function or label of the kernel proper, or 0. */
uint64_t kallsyms_address(const struct kallsyms *list, const char *name);
