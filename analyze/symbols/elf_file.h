/*
 * An ELF file that nobody vouches for. A recording can name any path, so what is no plain file is
 * never opened, and what is no sound ELF file counts as absent. It holds no descriptor.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/memory.h"
#include "perfdata/format.h"

struct elf_file {
	char *path;
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	struct file_version {
		uint64_t device, inode, size, written_ns;
	} version; /* all zeros for one that is in memory only */
	void *bytes; /* of one that is in memory only */
};

/* All return NULL on failure. */
struct elf_file *elf_file_open(const char *path);
struct elf_file *elf_file_of_fd(int fd, const char *path);
/* This process's vdso. */
struct elf_file *elf_file_of_vdso(void);
/* The file's MiniDebugInfo: a compressed ELF file with the symbols that stripping removed. */
struct elf_file *elf_file_unpack_symbols(const struct elf_file *file);

/* Whether it was written to in place, so that what is mapped of it is another file by now. */
bool elf_file_has_changed(const struct elf_file *file);
/* Whether both have the same code at the same addresses, as a program and its debug file do. */
bool elf_files_agree(const struct elf_file *a, const struct elf_file *b);

void elf_file_free(struct elf_file *file);
DEFINE_AUTO(struct elf_file *, elf_file_free)

struct section {
	Elf_Scn *handle; /* NULL: there is no such section, and the rest is zero */
	GElf_Shdr header;
	const char *name;
};

struct section section_at(const struct elf_file *file, size_t index);
/* These two take a NULL file for one without sections. */
struct section section_named(const struct elf_file *file, const char *name);
struct section section_of_type(const struct elf_file *file, uint32_t type);
/* NULL if the file does not hold the contents, as a debug file does not hold code. */
Elf_Data *section_data(const struct section *section);

#define sections_for_each(section_, file)                                      \
	for (struct section section_ = section_at(file, 1); (section_).handle; \
	     (section_) = section_at(file, elf_ndxscn((section_).handle) + 1))
