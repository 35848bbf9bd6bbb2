#include "elf/build_id.h"

#include <elf.h>
#include <endian.h>
#include <setjmp.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"

/* Last, since it defines fail() as a macro. */
#include <cmocka.h>

#define ID "0102030405060708"

/* As a kernel module of a 32-bit, big-endian machine: no segments, and another note first. */
struct module {
	Elf32_Ehdr header;
	Elf32_Shdr sections[2];
	struct {
		Elf32_Nhdr header;
		char name[4], bytes[8];
	} notes[2];
};

static struct module module(void)
{
	return (struct module){
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2MSB },
			    .e_shoff = htobe32(offsetof(struct module, sections)),
			    .e_shentsize = htobe16(sizeof(Elf32_Shdr)),
			    .e_shnum = htobe16(2) },
		.sections[1] = { .sh_type = htobe32(SHT_NOTE),
				 .sh_offset = htobe32(offsetof(struct module, notes)),
				 .sh_size = htobe32(sizeof(module().notes)) },
		.notes = { { { htobe32(4), htobe32(5), htobe32(NT_GNU_BUILD_ID) }, "Xen", "other" },
			   { { htobe32(4), htobe32(8), htobe32(NT_GNU_BUILD_ID) },
			     "GNU",
			     { 1, 2, 3, 4, 5, 6, 7, 8 } } },
	};
}

static int file_of(const void *bytes, size_t size)
{
	int fd = memfd_create("elf", 0);

	assert_int_equal(file_write_all(fd, bytes, size), 0);
	return fd;
}

static void only_a_whole_note_gives_an_id(void **state)
{
	struct module image = module();

	(void)state;
	for (size_t size = 0; size <= sizeof(image); size++) {
		AUTO_FREE void *cut = xmemdup(&image, size);
		AUTO_CLOSE int fd = file_of(&image, size);
		struct build_id of_image = build_id_of_image(cut, size), of_fd = build_id_of_fd(fd);

		assert_string_equal(build_id_text(&of_image).hex, size == sizeof(image) ? ID : "");
		assert_memory_equal(&of_fd, &of_image, sizeof(of_fd));
	}
}

static void a_stand_in_fits_only_its_own_file(void **state)
{
	struct module image = module();
	AUTO_CLOSE int with_id = file_of(&image, sizeof(image));
	AUTO_CLOSE int empty = file_of("", 0);
	AUTO_CLOSE int other = file_of("x", 1);
	struct build_id id = build_id_stand_in(empty), real = build_id_from_text(ID);

	(void)state;
	/* The mark, then xxHash's published XXH3-128 of no bytes. */
	assert_string_equal(build_id_text(&id).hex, "c64ec00099aa06d3014798d86001c324468d497f");
	assert_true(build_id_matches_fd(&id, empty));
	assert_false(build_id_matches_fd(&id, other));
	assert_false(build_id_matches_fd(&id, with_id));
	assert_true(build_id_matches_fd(&real, with_id));
	assert_false(build_id_matches_fd(&(struct build_id){ 0 }, other));
}

static void text_that_is_no_id_gives_none(void **state)
{
	static const char *const texts[] = { NULL, "", "abc", "0x12", "12 ", (ID ID ID) };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(build_id_from_text(texts[i]).size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_whole_note_gives_an_id),
		cmocka_unit_test(a_stand_in_fits_only_its_own_file),
		cmocka_unit_test(text_that_is_no_id_gives_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
