/*
 * An ELF file as it is loaded in a process. Stripping keeps what the dynamic linker needs, and so
 * all that is read here. The file itself may be deleted or out of our reach.
 */
#pragma once

#include "record/stacks/runtimes/remote.h"

struct extent {
	uint64_t start, size;
};

static inline bool extent_has(struct extent extent, uint64_t address)
{
	return address - extent.start < extent.size;
}

/* All are addresses in the process, or 0. */
struct module {
	struct remote *remote;
	uint64_t bias;
	uint64_t symbols, strings, gnu_hash, sysv_hash;
	uint64_t frame_index; /* .eh_frame_hdr */
};

/* `near` is a mapping's start less its file offset. The ELF header is there or a little below. */
bool module_find(struct module *module, struct remote *remote, uint64_t near);

/* An exported symbol; its start is 0 if there is none. */
struct extent module_symbol(const struct module *module, const char *name);

/* From the start of the function at an address to the start of the next one; or all zeros. */
struct extent module_function(const struct module *module, uint64_t address);
