#include "analyze/symbols/symtab.h"

#include <sys/param.h>

#include "base/text.h"

/* The tag of a function's range. Of several names for one address, the highest tag wins. */
enum { IS_GLOBAL = 1, IS_STRONG = 2, HAS_SIZE = 4 };

struct extent {
	uint64_t start, end;
};

typedef VECTOR(struct extent) extent_vector;

struct symtab symtab_of(const struct elf_file *file, uint32_t type)
{
	struct section section = section_of_type(file, type);
	struct section strings = section_at(file, section.header.sh_link);
	Elf_Data *symbols = section_data(&section);
	const Elf_Data *names = symbols ? section_data(&strings) : NULL;

	if (!names || symbols->d_type != ELF_T_SYM || ((char *)names->d_buf)[names->d_size - 1])
		return (struct symtab){ 0 };
	return (struct symtab){
		.symbols = symbols,
		.count = symbols->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT),
		.names = names->d_buf,
		.names_size = names->d_size,
	};
}

const char *symtab_get(const struct symtab *table, size_t index, GElf_Sym *symbol)
{
	if (index >= table->count || !gelf_getsym(table->symbols, index, symbol) ||
	    !symbol->st_name || symbol->st_name >= table->names_size)
		return NULL;
	return table->names + symbol->st_name;
}

/* By section index, where its code lies. */
static extent_vector code_extents(const struct elf_file *file)
{
	extent_vector extents = { 0 };
	bool is_first = true;

	vector_add(&extents, (struct extent){ 0 });
	sections_for_each(section, file) {
		const GElf_Shdr *header = &section.header;
		struct extent *extent = vector_add(&extents, (struct extent){ 0 });

		if (!(header->sh_flags & SHF_EXECINSTR) || !header->sh_size)
			continue;
		/* Where the kernel puts a module's other sections depends on its configuration. */
		if (file->header.e_type != ET_REL ||
		    (is_first && text_equal(section.name, ".text")))
			*extent = (struct extent){ header->sh_addr,
						   header->sh_addr + header->sh_size };
		is_first = false;
	}
	return extents;
}

static bool is_function(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	/* Assembly often gives no type. Neither do $x and the like, which mark a change of mode. */
	if (type == STT_NOTYPE)
		return name[0] && name[0] != '$' && !text_after(name, ".L") &&
		       GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/*
 * A signal handler returns to the first byte of a trampoline, and a return address is looked up
 * less one. C libraries put a nop there for that reason, so we count it in.
 */
static bool follows_nop(const GElf_Sym *symbol, const char *name)
{
	return !symbol->st_size && text_equal(name, "__restore_rt");
}

void symtab_add_functions(range_vector *functions, const struct elf_file *file, uint32_t type)
{
	struct symtab table = symtab_of(file, type);

	if (!table.count)
		return;

	SCOPED(vector_release) extent_vector code = code_extents(file);
	uint64_t thumb_bit = file->header.e_machine == EM_ARM;

	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym symbol;
		const char *name = symtab_get(&table, i, &symbol);

		if (!name || symbol.st_shndx >= code.len || !is_function(&symbol, name))
			continue;

		struct extent section = code.items[symbol.st_shndx];
		uint64_t start = (symbol.st_value & ~thumb_bit) - follows_nop(&symbol, name);
		uint32_t room = start < section.start ? 0 : range_size(start, section.end);
		int binding = GELF_ST_BIND(symbol.st_info);

		/* Only a full table shows where a symbol without a size ends: at the next one. */
		if (!room || (!symbol.st_size && type != SHT_SYMTAB))
			continue;
		vector_add(functions,
			   (struct range){
				   .start = start,
				   .size = symbol.st_size ? MIN(symbol.st_size, room) : room,
				   .tag = (symbol.st_size ? HAS_SIZE : 0) |
					  (binding != STB_WEAK ? IS_STRONG : 0) |
					  (binding == STB_GLOBAL ? IS_GLOBAL : 0),
				   .name = name,
			   });
	}
}

/* The same preferences as perf's, so that both call a function the same. */
static bool is_better_alias(const struct range *a, const struct range *b)
{
	if (a->tag != b->tag)
		return a->tag > b->tag;

	size_t a_prefix = strspn(a->name, "_"), b_prefix = strspn(b->name, "_");

	if (a_prefix != b_prefix)
		return a_prefix < b_prefix;
	return strnlen(a->name, NAME_MAX) > strnlen(b->name, NAME_MAX);
}

void symtab_finish(range_vector *functions)
{
	struct range *last = NULL;

	ranges_sort(functions);
	vector_for_each(function, functions) {
		if (last && function->start == last->start) {
			if (is_better_alias(function, last))
				*last = *function;
			continue;
		}
		if (last && function->start < range_end(last)) {
			if (!(last->tag & HAS_SIZE))
				last->size = function->start - last->start;
			else if (!(function->tag & HAS_SIZE))
				continue; /* a label within a function */
		}
		last = last ? last + 1 : functions->items;
		*last = *function;
	}
	functions->len = last ? last + 1 - functions->items : 0;
}
