/* The symbol tables of ELF files. Names point into the file, and live as long as it does. */
#pragma once

#include "analyze/symbols/elf_file.h"
#include "analyze/symbols/ranges.h"

struct symtab {
	Elf_Data *symbols;
	size_t count;
	const char *names;
	size_t names_size;
};

/* The file's table of a type, SHT_SYMTAB or SHT_DYNSYM; an empty one if there is no sound one. */
struct symtab symtab_of(const struct elf_file *file, uint32_t type);

/* Fills `symbol` and returns its name, or NULL if it has none. */
const char *symtab_get(const struct symtab *table, size_t index, GElf_Sym *symbol);

/* Adds the functions of one table; of a kernel module, those in the section loaded first. */
void symtab_add_functions(range_vector *functions, const struct elf_file *file, uint32_t type);

/* After all tables: sorts, keeps one name per address, and ends the symbols that have no size. */
void symtab_finish(range_vector *functions);
