/*
 * The order of stubs follows that of their relocations only in the simplest layout. So each stub
 * is decoded: it jumps through a slot, and the relocation of that slot says to where.
 */
#include "analyze/symbols/plt.h"

#include "analyze/symbols/symtab.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"

enum { USUAL_STUB_SIZE = 16 };

static void skip_if_present(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	if (cursor_left(code) >= size && memcmp(code->next, bytes, size) == 0)
		cursor_bytes(code, size, "prefix");
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t x86_64_slot(struct cursor code, uint64_t address)
{
	const unsigned char *start = code.next;

	skip_if_present(&code, "\xf3\x0f\x1e\xfa");
	skip_if_present(&code, "\xf2");
	if (cursor_u8(&code, "opcode") != 0xff || cursor_u8(&code, "operand") != 0x25)
		return 0;

	int32_t displacement = cursor_u32(&code, "displacement");

	return address + (code.next - start) + displacement;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(struct cursor code, uint64_t address)
{
	skip_if_present(&code, "\x5f\x24\x03\xd5");

	uint32_t adrp = cursor_u32(&code, "adrp"), ldr = cursor_u32(&code, "ldr");
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return (address & ~0xfffULL) + (((pages ^ sign) - sign) << 12) + (ldr >> 10 & 0xfff) * 8;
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
		GElf_Rela relocation;
		GElf_Sym symbol;

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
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
	uint32_t size = section->header.sh_entsize == 8 ? 8 : USUAL_STUB_SIZE;

	for (uint64_t address = section->header.sh_addr; cursor_left(&code); address += size) {
		struct cursor stub = cursor_narrow(&code, size, "stub");
		uint64_t slot = machine == EM_X86_64 ? x86_64_slot(stub, address) :
						       arm64_slot(stub, address);
		const char **target = slot ? map_find_u64(targets, slot) : NULL;

		if (target)
			vector_add(stubs, (struct range){ address, size, .name = *target });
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
