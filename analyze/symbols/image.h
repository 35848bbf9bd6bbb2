/*
 * One build of a program, library, module or kernel, whatever number of paths and processes it had.
 *
 * It has up to two files: the one that was mapped, and a debug file. Each is looked for, and each
 * table read, by the first question that needs it. Addresses here are the linker's.
 */
#pragma once

#include <elfutils/libdw.h>

#include "analyze/symbols/identity.h"
#include "analyze/symbols/search.h"

struct image;

/*
 * Takes over `code`, the file that was mapped. Without one it makes do with a debug
 * file or a download, and returns NULL if there is neither.
 */
struct image *image_new(const struct search *search, const struct wanted_file *wanted,
			struct elf_file *code);
void image_free(struct image *image);
/* Whether one of its files has been written to since it was opened. */
bool image_has_changed(const struct image *image);

/* False if no code lies at that offset of the mapped file. */
bool image_address(struct image *image, uint64_t offset, uint64_t *address);
/* The address of a symbol, or 0. It reads the whole table. */
uint64_t image_find_symbol(struct image *image, const char *name);

/* Mangled names, or NULL: of the function at an address, and of that which a PLT stub calls. */
const char *image_function(struct image *image, uint64_t address);
const char *image_stub_target(struct image *image, uint64_t address);
/* For code without a name: false if the file does not say where the function begins. */
bool image_function_start(struct image *image, uint64_t address, uint64_t *start);

/* The file that names come from, and whether it names only what is exported. */
const char *image_symbol_file(struct image *image);
bool image_is_stripped(struct image *image);

/* As symbols_source(), but names are mangled, and the result is 0 where nothing is known. */
size_t image_source(struct image *image, uint64_t address, struct source_frame *frames, size_t max);
/* After that: what part of the DWARF could not be read, and the remedy; or NULL. */
const char *image_source_flaw(const struct image *image);

/* The unwind rules of the mapped file, or NULL. */
const struct rule_table *image_rules(struct image *image);
