/* The inside of struct symbols, for the files that implement symbols.h. */
#pragma once

#include "analyze/symbols/binary.h"
#include "analyze/symbols/jit_code.h"
#include "analyze/symbols/kernel_code.h"
#include "base/diagnostics.h"

struct symbols {
	struct symbol_files *files;
	const struct host *host;
	struct diagnostics *diagnostics;

	struct ids ids;
	struct kernel_code kernel;
	struct jit_code *jit;

	struct map binaries; /* of struct binary */
	struct map names; /* of const char *: demangled, by the address of the mangled one */
	struct map texts;
};

/* Locates the binary, unless nothing has been learnt about it since the last time. */
struct location *binary_locate(struct symbols *symbols, struct binary *binary);
/* The ELF image with the code at a place, and its address there; or NULL. */
struct image *binary_image(struct symbols *symbols, struct place place, uint64_t *address);
