#include "unwind/read.h"

#include <gelf.h>
#include <sys/param.h>

#include "base/text.h"
#include "unwind/cfi.h"
#include "unwind/go.h"
#include "unwind/stubs.h"

enum { MAX_PROGRAM_HEADERS = 256, GNU_COMPRESSION_HEADER = 12 };

/* The file as the kernel loads it, which takes no section headers. */
struct image {
	Elf *elf;
	struct cursor bytes;
	VECTOR(GElf_Phdr) headers;
};

static void image_release(struct image *image)
{
	vector_release(&image->headers);
}

static bool holds_code(const GElf_Phdr *header)
{
	return header->p_type == PT_LOAD && header->p_flags & PF_X;
}

/* At most `size` bytes, up to the end of the segment that the address lies in. */
static struct code_bytes bytes_at(const struct image *image, uint64_t address, uint64_t size)
{
	vector_for_each(header, &image->headers) {
		struct cursor file = image->bytes;
		uint64_t skip = address - header->p_vaddr;

		if (header->p_type != PT_LOAD || skip >= header->p_filesz)
			continue;
		cursor_bytes(&file, header->p_offset + skip, "earlier bytes");
		return (struct code_bytes){ address, file.next,
					    MIN(MIN(size, header->p_filesz - skip),
						cursor_left(&file)) };
	}
	return (struct code_bytes){ address, image->bytes.next, 0 };
}

static struct cfi_section cfi_at(const struct image *image, uint64_t address, uint64_t size)
{
	struct code_bytes found = bytes_at(image, address, size);

	return (struct cfi_section){ cursor_over(found.bytes, found.size, false), address, false };
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    text_equal(elf_strptr(elf, names, header->sh_name), name))
			return section;
	return NULL;
}

static int fail_too_large(const char *name, struct error *err)
{
	return fail(err, "its %s is larger than %d MiB", name, MAX_CFI_SIZE >> 20);
}

static int add_eh_frame(struct draft *draft, const struct image *image, struct error *err)
{
	GElf_Shdr section = { 0 };

	if (!find_section(image->elf, ".eh_frame", &section)) {
		section = (GElf_Shdr){ 0 };
		vector_for_each(header, &image->headers) {
			if (header->p_type != PT_GNU_EH_FRAME)
				continue;

			struct cfi_section index = cfi_at(image, header->p_vaddr, header->p_filesz);

			section.sh_addr = cfi_find_in_header(&index);
			section.sh_size = section.sh_addr ? MAX_CFI_SIZE : 0;
		}
	}
	if (section.sh_size > MAX_CFI_SIZE)
		return fail_too_large(".eh_frame", err);

	struct cfi_section frames = cfi_at(image, section.sh_addr, section.sh_size);

	cfi_add_layer(draft, &frames);
	return 0;
}

/* `is_gnu` is for the older way of packing a section, with a z in its name. */
static uint64_t unpacked_size(Elf_Scn *section, const GElf_Shdr *header, bool is_gnu)
{
	GElf_Chdr compression;
	Elf_Data *raw = is_gnu ? elf_rawdata(section, NULL) : NULL;
	struct cursor start = cursor_over(raw ? raw->d_buf : NULL, raw ? raw->d_size : 0, true);

	if (header->sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression))
		return compression.ch_size;
	if (cursor_left(&start) >= GNU_COMPRESSION_HEADER && memcmp(start.next, "ZLIB", 4) == 0) {
		cursor_u32(&start, "the magic");
		return cursor_u64(&start, "the size");
	}
	return header->sh_size;
}

static int add_debug_frame(struct draft *draft, Elf *elf, struct error *err)
{
	GElf_Shdr header;
	Elf_Scn *plain = find_section(elf, ".debug_frame", &header);
	Elf_Scn *section = plain ?: find_section(elf, ".zdebug_frame", &header);

	if (!section)
		return 0;
	if (unpacked_size(section, &header, !plain) > MAX_CFI_SIZE)
		return fail_too_large(".debug_frame", err);
	/* Both fail for a section that is unpacked already. */
	if (plain)
		elf_compress(section, 0, 0);
	else
		elf_compress_gnu(section, 0, 0);

	Elf_Data *data = elf_getdata(section, NULL);

	if (data && data->d_buf)
		cfi_add_layer(draft,
			      &(struct cfi_section){ cursor_over(data->d_buf, data->d_size, false),
						     0, true });
	return 0;
}

/* Older linkers put constants and symbols into the segment too. */
static struct code_bytes instructions_in(const struct image *image, const GElf_Phdr *segment)
{
	uint64_t start = UINT64_MAX, end = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_addr - segment->p_vaddr < segment->p_filesz) {
			start = MIN(start, header.sh_addr);
			end = MAX(end, header.sh_addr + header.sh_size);
		}
	}
	return start < end ? bytes_at(image, start, MIN(end - start, UINT32_MAX)) :
			     bytes_at(image, segment->p_vaddr, UINT32_MAX);
}

static void add_stubs(struct draft *draft, const struct image *image, uint64_t entry_point)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr section;
	size_t nr_segments = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (find_section(image->elf, names[i], &section))
			stubs_add_plt(draft, bytes_at(image, section.sh_addr, section.sh_size));
	vector_for_each(header, &image->headers)
		if (holds_code(header) && nr_segments++ < MAX_CODE_SEGMENTS)
			stubs_add_gaps(draft, instructions_in(image, header), entry_point);
}

/* Returns the lowest address of code, from which the table counts. */
static uint64_t describe_segments(const struct image *image, struct table_header *table)
{
	uint64_t base = UINT64_MAX;
	size_t count = 0;

	vector_for_each(header, &image->headers)
		if (holds_code(header))
			base = MIN(base, header->p_vaddr);
	vector_for_each(header, &image->headers)
		if (holds_code(header) && count < MAX_CODE_SEGMENTS &&
		    header->p_vaddr - base <= UINT32_MAX &&
		    header->p_filesz <= UINT32_MAX - (header->p_vaddr - base))
			table->segments[count++] =
				(struct code_segment){ header->p_offset, header->p_filesz,
						       header->p_vaddr - base };
	return base;
}

static const struct machine *machine_of_header(const GElf_Ehdr *header)
{
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	return machine_of_elf(header->e_machine);
}

struct rule_table *rules_read(Elf *elf, Elf *debug, struct error *err)
{
	SCOPED(image_release) struct image image = { .elf = elf };
	struct table_header table = { 0 };
	GElf_Ehdr header;
	GElf_Phdr segment;
	size_t size = 0;
	const void *bytes = elf_rawfile(elf, &size);

	if (!bytes || !gelf_getehdr(elf, &header) || !machine_of_header(&header)) {
		fail(err, "it is not a 64-bit ELF file for x86-64 or arm64");
		return NULL;
	}
	image.bytes = cursor_over(bytes, size, false);
	for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(elf, i, &segment); i++)
		vector_add(&image.headers, segment);

	SCOPED(draft_release)
	struct draft draft =
		draft_new(machine_of_header(&header), describe_segments(&image, &table));

	bool is_go = go_add_layer(&draft, elf);

	if (add_eh_frame(&draft, &image, err) < 0)
		return NULL;
	if (!is_go &&
	    (add_debug_frame(&draft, elf, err) < 0 || add_debug_frame(&draft, debug, err) < 0))
		return NULL;
	add_stubs(&draft, &image, header.e_entry);
	if (draft_is_too_large(&draft)) {
		fail(err, "its unwind rules take more than %d MiB", MAX_TABLE_SIZE >> 20);
		return NULL;
	}
	return draft_finish(&draft, table);
}
