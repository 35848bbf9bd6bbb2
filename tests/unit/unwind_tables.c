/* Our tables against libdw, which reads the same call frame information in its own way. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#undef fail

#include "base/file.h"
#include "perfdata/ending.h"
#include "unwind/read.h"

enum { ADDRESS_STEP = 61, MAX_LIBRARY_SIZE = 64 << 20, DAMAGED_COPIES = 150 };

static char *read_library_of(const void *function, size_t *size)
{
	Dl_info found;

	assert_true(dladdr(function, &found));
	elf_version(EV_CURRENT);
	return file_read(AT_FDCWD, found.dli_fname, MAX_LIBRARY_SIZE, size);
}

static void compare_save(const struct rule_table *table, const struct rule *rule,
			 Dwarf_Frame *frame, int number)
{
	const struct save *save = table->saves + rule->first_save, *end = save + rule->nr_saves;
	Dwarf_Op room[3], *ops;
	size_t count;

	while (save < end && save->number != number)
		save++;
	assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
	if (!count)
		assert_true(save == end || save->base == NO_REGISTER);
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return;
	assert_true(save < end && save->base == REGISTER_CFA);
	assert_int_equal(save->offset, (int32_t)ops[1].number);
}

/* Returns whether libdw has a plain rule there. */
static bool compare_at(const struct rule_table *table, Dwarf_CFI *cfi, uint64_t address,
		       uint64_t offset)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	const struct rule *rule = rules_find(table, offset);
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_cfi_addrframe(cfi, address, &frame) < 0 ||
	    dwarf_frame_cfa(frame, &ops, &count) < 0)
		return false;
	assert_true(rule->kind == RULE_STEP || rule->kind == RULE_ROOT);
	if (rule->kind == RULE_ROOT || count != 1 || ops->atom != DW_OP_bregx)
		return false;
	assert_int_equal(rule->base, ops->number);
	assert_int_equal(rule->offset, (int32_t)ops->number2);
	for (int number = 0; number < table->machine->nr_registers; number++)
		compare_save(table, rule, frame, number);
	return true;
}

static void the_c_library_has_the_rules_that_libdw_finds(void **state)
{
	size_t size, compared = 0;
	AUTO_FREE char *bytes = read_library_of(getpid, &size);
	Elf *elf = elf_memory(bytes, size);
	struct error err;
	AUTO(rules_free) struct rule_table *table = rules_read(elf, NULL, &err);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	GElf_Phdr code;

	(void)state;
	for (int i = 0; gelf_getphdr(elf, i, &code); i++)
		for (uint64_t at = 0; code.p_flags & PF_X && at < code.p_filesz; at += ADDRESS_STEP)
			compared += compare_at(table, cfi, code.p_vaddr + at, code.p_offset + at);
	assert_true(compared > 10000);
	dwarf_cfi_end(cfi);
	elf_end(elf);
}

static void a_file_without_section_headers_has_the_same_rules(void **state)
{
	size_t size;
	AUTO_FREE char *bytes = read_library_of(getpid, &size);
	struct rule_table *tables[2];
	struct error err;

	(void)state;
	for (int i = 0; i < 2; i++) {
		Elf *elf = elf_memory(bytes, size);

		tables[i] = rules_read(elf, NULL, &err);
		elf_end(elf);
		((Elf64_Ehdr *)(void *)bytes)->e_shoff = ((Elf64_Ehdr *)(void *)bytes)->e_shnum = 0;
	}
	assert_true(tables[1]->header->nr_rows > 0.99 * tables[0]->header->nr_rows);
	rules_free(tables[0]);
	rules_free(tables[1]);
}

static void erase_eh_frame(Elf *elf, char *bytes)
{
	GElf_Shdr header;
	size_t names;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    strcmp(elf_strptr(elf, names, header.sh_name), ".eh_frame") == 0)
			memset(bytes + header.sh_offset, 0, header.sh_size);
}

static void instructions_give_the_frames_that_the_compiler_describes(void **state)
{
	size_t size, described = 0, agreed = 0, contradicted = 0;
	AUTO_FREE char *bytes = read_library_of(dwarf_getcfi_elf, &size);
	Elf *elf = elf_memory(bytes, size);
	struct error err;
	AUTO(rules_free) struct rule_table *given = rules_read(elf, NULL, &err);

	(void)state;
	erase_eh_frame(elf, bytes);

	AUTO(rules_free) struct rule_table *traced = rules_read(elf, NULL, &err);

	elf_end(elf);
	if (given->machine->elf_machine != EM_X86_64)
		skip();
	for (uint64_t offset = 0; offset < size; offset++) {
		const struct rule *a = rules_find(given, offset), *b = rules_find(traced, offset);

		if (a->kind != RULE_STEP || a->pushed_from)
			continue;
		described++;
		contradicted += b->kind == RULE_ROOT;
		if (b->kind == RULE_STEP && a->base == b->base)
			*(a->offset == b->offset ? &agreed : &contradicted) += 1;
	}
	assert_in_range(agreed, described * 85 / 100, described);
	assert_in_range(contradicted, 0, described / 5000);
}

/* The child that sends a table is not trusted. */
static void a_damaged_table_gives_only_rules_within_it(void **state)
{
	size_t size;
	AUTO_FREE char *bytes = read_library_of(_cmocka_run_group_tests, &size);
	Elf *elf = elf_memory(bytes, size);
	struct error err;
	AUTO(rules_free) struct rule_table *sound = rules_read(elf, NULL, &err);
	unsigned int seed = 1;

	(void)state;
	elf_end(elf);
	assert_null(rules_adopt(xmemdup(sound->header, sound->size), sound->size - 1));
	for (int copy = 0; copy < DAMAGED_COPIES; copy++) {
		char *block = xmemdup(sound->header, sound->size);

		for (int i = 0; i < 200; i++)
			block[sizeof(*sound->header) +
			      rand_r(&seed) % (sound->size - sizeof(*sound->header))] =
				rand_r(&seed);

		AUTO(rules_free) struct rule_table *table = rules_adopt(block, sound->size);

		for (uint64_t offset = 0; offset < size; offset += ADDRESS_STEP) {
			const struct rule *rule = rules_find(table, offset);

			assert_true((uint64_t)rule->first_save + rule->nr_saves <=
				    table->header->nr_saves);
		}
	}
}

static void each_ending_is_read_as_written(void **state)
{
	(void)state;
	for (enum ending ending = 0; ending < NR_ENDINGS; ending++) {
		uint64_t chain[2 + MAX_ENDING_WORDS] = { PERF_CONTEXT_USER, 0x1000 };

		assert_int_equal(ending_of_chain(chain, 2 + ending_encode(ending, chain + 2)),
				 ending);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_c_library_has_the_rules_that_libdw_finds),
		cmocka_unit_test(a_file_without_section_headers_has_the_same_rules),
		cmocka_unit_test(instructions_give_the_frames_that_the_compiler_describes),
		cmocka_unit_test(a_damaged_table_gives_only_rules_within_it),
		cmocka_unit_test(each_ending_is_read_as_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
