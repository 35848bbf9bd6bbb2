/*
 * Lines and inlined functions from DWARF. Units are indexed at the start, and the functions of a
 * unit when an address first falls in it, so a look-up reads the entries of one function only.
 */
#pragma once

#include <elfutils/libdw.h>

#include "analyze/symbols/identity.h"

struct source;

#define UNREADABLE_DWARF                                                         \
	"this libdw cannot read its DWARF; if that is compressed, run `objcopy " \
	"--decompress-debug-sections` on it, or else use a newer elfutils"

/* `path` is that of the file that holds `dwarf`. Both outlive the result. */
struct source *source_new(Dwarf *dwarf, const char *path);
void source_free(struct source *source);

/* As image_source(). Texts live as long as the Dwarf. */
size_t source_frames(struct source *source, uint64_t address, struct source_frame *frames,
		     size_t max);
/* As image_source_flaw(). */
const char *source_flaw(const struct source *source);
