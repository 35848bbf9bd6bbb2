/*
 * The perf-PID.map of one process: lines of START SIZE NAME, which a runtime adds as it compiles.
 *
 * The lines have no times. Where a runtime gave an address to one function and later to another,
 * nothing says which a sample hit, so that address has no name.
 */
#pragma once

#include <stdbool.h>

#include "analyze/symbols/ranges.h"

struct jit_map {
	byte_vector text;
	char *origin; /* the file it was read from, or NULL */
	bool is_parsed, has_lines, has_unfinished_line;
	range_vector functions;
};

/* Lines that come after the first look-up are ignored. */
void jit_map_add(struct jit_map *map, const char *lines, size_t size);
void jit_map_release(struct jit_map *map);

const char *jit_map_name(struct jit_map *map, uint64_t address);
/* After that: what is wrong with the text itself, and the remedy; or NULL. */
const char *jit_map_flaw(const struct jit_map *map);
