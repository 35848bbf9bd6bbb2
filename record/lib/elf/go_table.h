/*
 * The table of functions (pclntab) that every Go program has, stripped or not, from Go 1.2 on.
 * Nothing is copied or allocated: all pointers lead into the ELF file, and every read is checked.
 * Addresses are the linker's.
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"

/* The first release that has each layout. */
enum go_layout { GO_1_2, GO_1_16, GO_1_18, GO_1_20 };

struct go_table {
	size_t nr_functions;
	enum go_layout layout;
	/* The rest is private. */
	Elf *elf;
	struct cursor names, units, files, values, functions, index;
	uint64_t address, names_offset, text;
	uint8_t instruction_size, word_size;
};

/* False if the file has no sound table. `elf` is mapped or in memory. */
bool go_table_find(Elf *elf, struct go_table *table);

/* The runtime's FuncFlag. They are all clear before Go 1.17. */
enum { GO_TOP_FRAME = 1, GO_WRITES_SP = 2, GO_ASSEMBLY = 4 };

struct go_function {
	uint64_t start, end; /* the end is the start of the next, so padding is included */
	const char *name;
	uint32_t sp_values, file_values, line_values; /* for go_values_of(); 0 if there are none */
	uint8_t flags;
	/* The rest is private. */
	uint32_t unit, nr_pcdata, nr_funcdata;
	struct cursor tail;
};

/* The functions are sorted by address. Both return false if there is no sound one. */
bool go_function_at(const struct go_table *table, size_t index, struct go_function *function);
bool go_function_around(const struct go_table *table, uint64_t address,
			struct go_function *function);

/* A walk over a function's code: `value` holds from `start` to just before `end`. */
struct go_values {
	uint64_t start, end;
	int32_t value;
	/* The rest is private. */
	struct cursor rest;
	uint8_t instruction_size;
	bool has_begun;
};

/* The values of `sp_values` are how far the stack pointer is below what it was at the entry. */
struct go_values go_values_of(const struct go_table *table, const struct go_function *function,
			      uint32_t values);
bool go_values_next(struct go_values *values);
/* The value at one address, or -1. */
int32_t go_value_at(const struct go_table *table, const struct go_function *function,
		    uint32_t values, uint64_t address);

/* Where the functions' inline trees are counted from, or 0. This searches, so keep the result. */
uint64_t go_table_funcdata_base(const struct go_table *table);

struct go_source {
	const char *inlined_function; /* NULL if the code is the function's own */
	const char *file; /* or NULL */
	unsigned int line;
	uint64_t call_address; /* for inlined code: an address that stands for its call */
};

/* False if the table does not say, or does not say whose code it is. From Go 1.16 on. */
bool go_source_at(const struct go_table *table, uint64_t funcdata_base,
		  const struct go_function *function, uint64_t address, struct go_source *source);
