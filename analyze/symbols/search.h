/*
 * The places where a binary's files may be, from the cheapest to the most expensive. A file
 * counts only if it has the build id asked for, wherever it lies and whatever it is called.
 */
#pragma once

#include "analyze/symbols/debuginfod.h"
#include "analyze/symbols/elf_file.h"

struct search {
	char *cache; /* the root of the build-id cache */
	const char *symfs; /* or NULL */
	struct debuginfod *servers; /* or NULL */
};

struct wanted_file {
	struct build_id id;
	uint64_t fingerprint; /* or 0, if the recording has none */
	const char *path; /* that it was mapped from */
};

/* All return NULL if they find nothing. */

/* The file that was mapped, among the local ones. */
struct elf_file *search_code(const struct search *search, const struct wanted_file *wanted);

/* Its debug file, or a copy that is not stripped. `code` may be NULL. */
struct elf_file *search_debug(const struct search *search, const struct wanted_file *wanted,
			      const struct elf_file *code);

/* `release` may be NULL. Debug directories and servers are left to search_debug(). */
struct elf_file *search_vmlinux(const struct search *search, const struct build_id *id,
				const char *release);

struct elf_file *search_servers(const struct search *search, const struct wanted_file *wanted,
				enum debuginfod_file which);
