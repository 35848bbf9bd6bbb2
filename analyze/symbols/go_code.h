/* The provider for Go programs: names, lines and inlined calls from the runtime's own table. */
#pragma once

#include "analyze/symbols/identity.h"
#include "elf/go_table.h"

struct go_code {
	struct go_table table;
	bool has_sought_funcdata;
	uint64_t funcdata_base;
};

/* NULL if the file is no Go program. The caller frees the result, which points into the file. */
struct go_code *go_code_of(Elf *elf);

/* NULL for an address outside Go's functions, as in the C code of a cgo program. */
const char *go_code_function(const struct go_code *code, uint64_t address);
/* As image_source(). */
size_t go_code_source(struct go_code *code, uint64_t address, struct source_frame *frames,
		      size_t max);
