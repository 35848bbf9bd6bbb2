/*
 * The order of stubs follows that of their relocations only in the simplest layout. So each stub
 * is decoded: it jumps through a slot, and the relocation of that slot says to where.
 */
#include "analyze/symbols/plt.h"

#include <sys/param.h>

#include "analyze/symbols/symtab.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"

/* arm64 stubs take 24 bytes with BTI or PAC. x86-64 has some of 8 bytes, and none crosses 16. */
enum { ARM64_STEP = 4, ARM64_MAX_STUB = 24, X86_64_STEP = 8, X86_64_ALIGNMENT = 16 };

static bool skip_if_present(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(code) >= size && memcmp(code->next, bytes, size) == 0 &&
	       cursor_bytes(code, size, "prefix");
}

/* [endbr64] [mov $index, %r11d, from mold] [bnd] jmp *slot(%rip) */
static uint64_t x86_64_slot(struct cursor code, uint64_t address)
{
	const unsigned char *start = code.next;

	skip_if_present(&code, "\xf3\x0f\x1e\xfa");
	if (skip_if_present(&code, "\x41\xbb"))
		cursor_u32(&code, "index");
	skip_if_present(&code, "\xf2");
	if (cursor_u8(&code, "opcode") != 0xff || cursor_u8(&code, "operand") != 0x25)
		return 0;

	int32_t displacement = cursor_u32(&code, "displacement");

	return address + (code.next - start) + displacement;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(struct cursor code, uint64_t address)
{
	if (skip_if_present(&code, "\x5f\x24\x03\xd5"))
		address += ARM64_STEP;

	uint32_t adrp = cursor_u32(&code, "adrp"), ldr = cursor_u32(&code, "ldr");
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return (address & ~0xfffULL) + (((pages ^ sign) - sign) << 12) + (ldr >> 10 & 0xfff) * 8;
}

/* They lead .rela.dyn and name nothing. A compiler has megabytes of them. */
static uint64_t count_relative(const struct elf_file *file)
{
	struct section section = section_of_type(file, SHT_DYNAMIC);
	Elf_Data *data = section_data(&section);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_RELACOUNT)
			return MIN(entry.d_un.d_val, INT32_MAX);
	return 0;
}

/* Fills `targets`, from the address of a slot to the name of the function put there. */
static void read_targets(struct map *targets, const struct elf_file *file,
			 const range_vector *functions)
{
	struct symtab dynamic = symtab_of(file, SHT_DYNSYM);

	sections_for_each(section, file) {
		bool is_dynamic =
			section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC;
		Elf_Data *data = is_dynamic ? section_data(&section) : NULL;
		int first = text_equal(section.name, ".rela.dyn") ? count_relative(file) : 0;
		GElf_Rela relocation;
		GElf_Sym symbol;

		for (int i = first; data && gelf_getrela(data, i, &relocation); i++) {
			const char *name = NULL;

			switch (GELF_R_TYPE(relocation.r_info)) {
			case R_X86_64_JUMP_SLOT:
			case R_X86_64_GLOB_DAT:
			case R_AARCH64_JUMP_SLOT:
				name = symtab_get(&dynamic, GELF_R_SYM(relocation.r_info), &symbol);
				break;
			case R_X86_64_IRELATIVE:
			case R_AARCH64_IRELATIVE:
				name = ranges_name(functions, relocation.r_addend);
				break;
			}
			if (name)
				*(const char **)map_get_u64(targets, relocation.r_offset, NULL) =
					name;
		}
	}
}

static void read_stubs(range_vector *stubs, const struct section *section, int machine,
		       const struct map *targets)
{
	const Elf_Data *data = section_data(section);
	struct cursor code = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0, false);
	bool is_x86 = machine == EM_X86_64;
	uint64_t end = section->header.sh_addr + cursor_left(&code), last_slot = 0;
	size_t step = is_x86 ? X86_64_STEP : ARM64_STEP;
	struct range *last = NULL;

	for (uint64_t at = section->header.sh_addr; cursor_left(&code); at += step) {
		uint64_t slot = is_x86 ? x86_64_slot(code, at) : arm64_slot(code, at);
		const char **target = slot ? map_find_u64(targets, slot) : NULL;
		uint64_t limit = is_x86 ? roundup(at + 1, X86_64_ALIGNMENT) : at + ARM64_MAX_STUB;

		cursor_bytes(&code, step, "an instruction");
		if (!slot || slot == last_slot) /* the latter: a stub without its prefix */
			continue;
		if (last)
			last->size = MIN(last->size, at - last->start);
		last_slot = slot;
		last = target ? vector_add(stubs,
					   (struct range){ at, range_size(at, MIN(limit, end)),
							   .name = *target }) :
				NULL;
	}
}

static bool holds_stubs(const struct section *section)
{
	return text_after(section->name, ".plt") || text_equal(section->name, ".iplt");
}

range_vector plt_sections(const struct elf_file *file)
{
	range_vector sections = { 0 };

	sections_for_each(section, file) {
		uint64_t start = section.header.sh_addr, end = start + section.header.sh_size;

		if (holds_stubs(&section))
			vector_add(&sections, (struct range){ .start = start,
							      .size = range_size(start, end) });
	}
	ranges_sort(&sections);
	return sections;
}

range_vector plt_read(const struct elf_file *file, const range_vector *functions)
{
	SCOPED(map_clear) struct map targets = MAP_OF(const char *);
	int machine = file->header.e_machine;
	range_vector stubs = { 0 };

	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return stubs;
	read_targets(&targets, file, functions);
	sections_for_each(section, file)
		if (holds_stubs(&section))
			read_stubs(&stubs, &section, machine, &targets);
	ranges_sort(&stubs);
	return stubs;
}
