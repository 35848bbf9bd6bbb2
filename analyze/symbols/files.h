/*
 * The files that names come from: ELF images and the kernel's lists. They are read once and serve
 * all the recordings of a load, so a rotated series costs one reading of each.
 */
#pragma once

#include "analyze/symbols/image.h"
#include "analyze/symbols/kallsyms.h"

struct symbols_options {
	const char *symfs, *kallsyms; /* or NULL */
};

struct symbol_files;

struct symbol_files *symbol_files_new(const struct symbols_options *options, struct error *err);
void symbol_files_free(struct symbol_files *files);
DEFINE_AUTO(struct symbol_files *, symbol_files_free)

/*
 * Each recording is a user. What the functions below return stays until no user is left. Then what
 * has changed on disk, or has not been needed for a few recordings, is dropped.
 */
void symbol_files_add_user(struct symbol_files *files);
void symbol_files_remove_user(struct symbol_files *files);

const struct search *symbol_files_search(const struct symbol_files *files);

/* The image of what was mapped, or NULL. Without `code`, which it takes over, it searches. */
struct image *symbol_files_image(struct symbol_files *files, const struct wanted_file *wanted,
				 struct elf_file *code);

/* From --kallsyms, or NULL. */
const struct kallsyms *symbol_files_given_list(const struct symbol_files *files);
/* As kallsyms_read(). */
const struct kallsyms *symbol_files_list(struct symbol_files *files, const char *path,
					 struct error *err);
/* Starts to read a list that will most likely be asked for. */
void symbol_files_read_ahead(struct symbol_files *files, const char *path);
