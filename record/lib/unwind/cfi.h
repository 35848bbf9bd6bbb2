/*
 * DWARF call frame information, as a layer of a draft. libdw answers for one address at a time and
 * runs the function's whole program for each; a table needs every row once.
 */
#pragma once

#include "base/cursor.h"
#include "unwind/draft.h"

struct cfi_section {
	struct cursor bytes;
	uint64_t address;
	bool is_debug; /* .debug_frame, not .eh_frame */
};

/* A function whose entry is damaged or not understood is left without rules. */
void cfi_add_layer(struct draft *draft, const struct cfi_section *section);

/* The address of .eh_frame according to .eh_frame_hdr, or 0. */
uint64_t cfi_find_in_header(const struct cfi_section *header);
