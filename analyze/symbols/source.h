/*
 * Lines and inlined functions from DWARF. Units are indexed at the start, and the functions of a
 * unit when an address first falls in it, so a look-up reads the entries of one function only.
 */
#pragma once

#include <elfutils/libdw.h>

#include "analyze/symbols/symbols.h"

struct source;

struct source *source_new(Dwarf *dwarf);
void source_free(struct source *source);

/* As image_source(). Texts live as long as the Dwarf. */
size_t source_frames(struct source *source, uint64_t address, struct source_frame *frames,
		     size_t max);
