#include "analyze/symbols/image.h"

#include <elfutils/libdwelf.h>

#include "analyze/symbols/plt.h"
#include "analyze/symbols/source.h"
#include "analyze/symbols/symtab.h"
#include "base/text.h"

struct segment {
	uint64_t offset, size, address;
};

struct image {
	const struct search *search;
	struct build_id id;
	char *path;
	struct elf_file *code, *debug; /* one of them may be NULL */
	VECTOR(struct segment) segments;

	struct {
		bool debug, functions, stubs, dwarf, source, eh_frame;
	} tried;
	struct elf_file *unpacked; /* MiniDebugInfo */
	const struct elf_file *symbol_file; /* with a full table, or NULL */
	range_vector functions, stub_sections, stubs;
	Dwarf *dwarf, *shared_dwarf;
	struct elf_file *shared; /* what dwz moved out of the debug file */
	struct source *source;
	Dwarf_CFI *eh_frame;
};

static const struct elf_file *any_file(const struct image *image)
{
	return image->code ?: image->debug;
}

/*
 * objcopy drops the offsets of a debug file's segments, but they follow from the rest: each segment
 * lies at the first offset after its predecessor that agrees with its address and alignment.
 */
static void read_segments(struct image *image)
{
	const struct elf_file *file = any_file(image);
	uint64_t end = 0;
	GElf_Phdr header;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;

		struct segment segment = { header.p_offset, header.p_memsz, header.p_vaddr };

		if (!image->code && header.p_filesz != header.p_memsz) {
			if (header.p_flags & PF_W || !header.p_align)
				break; /* how much of it the file held is unknown */
			segment.offset = end + (header.p_vaddr - end) % header.p_align;
		}
		end = segment.offset + segment.size;
		if (header.p_flags & PF_X)
			vector_add(&image->segments, segment);
	}
}

static const struct elf_file *debug_file(struct image *image)
{
	if (!EXCHANGE(image->tried.debug, true))
		image->debug =
			search_debug(image->search, &image->id, image->path, image->code) ?:
				search_servers(image->search, &image->id, DEBUGINFOD_DEBUGINFO);
	return image->debug;
}

struct image *image_new(const struct search *search, const struct build_id *id, const char *path,
			struct elf_file *code)
{
	struct image *image = NEW(struct image);

	image->search = search;
	image->id = *id;
	image->path = xstrdup(path);
	image->code = code;
	if (!code && path[0] == '/') /* the kernel's own code has only debug files */
		image->code = search_servers(search, id, DEBUGINFOD_EXECUTABLE);
	if (!image->code && !debug_file(image)) {
		image_free(image);
		return NULL;
	}
	read_segments(image);
	image->stub_sections = plt_sections(image->code);
	return image;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	if (image->eh_frame)
		dwarf_cfi_end(image->eh_frame);
	source_free(image->source);
	dwarf_end(image->dwarf);
	dwarf_end(image->shared_dwarf);
	vector_release(&image->segments);
	vector_release(&image->functions);
	vector_release(&image->stub_sections);
	vector_release(&image->stubs);
	elf_file_free(image->shared);
	elf_file_free(image->unpacked);
	elf_file_free(image->debug);
	elf_file_free(image->code);
	free(image->path);
	free(image);
}

bool image_address(struct image *image, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &image->segments) {
		if (offset - segment->offset < segment->size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

static bool has_full_table(const struct elf_file *file)
{
	return symtab_of(file, SHT_SYMTAB).count;
}

static const range_vector *functions(struct image *image)
{
	if (EXCHANGE(image->tried.functions, true))
		return &image->functions;
	if (has_full_table(image->code))
		image->symbol_file = image->code;
	else if (has_full_table(debug_file(image)))
		image->symbol_file = image->debug;
	else
		image->symbol_file = image->unpacked = elf_file_unpack_symbols(image->code);
	symtab_add_functions(&image->functions, image->symbol_file, SHT_SYMTAB);
	/* A full table repeats the exported names, unless it was thinned out. */
	if (image->unpacked || symtab_of(image->symbol_file, SHT_SYMTAB).count <
				       symtab_of(image->code, SHT_DYNSYM).count)
		symtab_add_functions(&image->functions, image->code, SHT_DYNSYM);
	symtab_finish(&image->functions);
	return &image->functions;
}

uint64_t image_find_symbol(struct image *image, const char *name)
{
	functions(image);

	struct symtab table = symtab_of(image->symbol_file, SHT_SYMTAB);
	GElf_Sym symbol;

	for (size_t i = 0; i < table.count; i++)
		if (text_equal(symtab_get(&table, i, &symbol), name))
			return symbol.st_value;
	return 0;
}

const char *image_function(struct image *image, uint64_t address)
{
	const char *name = ranges_name(functions(image), address);

	return name && *name ? name : NULL;
}

const char *image_stub_target(struct image *image, uint64_t address)
{
	if (!ranges_find(&image->stub_sections, address))
		return NULL;
	if (!EXCHANGE(image->tried.stubs, true))
		image->stubs = plt_read(image->code, functions(image));
	return ranges_name(&image->stubs, address);
}

const char *image_symbol_file(struct image *image)
{
	functions(image);
	return (image->symbol_file ?: any_file(image))->path;
}

bool image_is_stripped(struct image *image)
{
	functions(image);
	return !image->symbol_file;
}

static bool has_dwarf(const struct elf_file *file)
{
	return section_named(file, ".debug_info").handle ||
	       section_named(file, ".zdebug_info").handle ||
	       section_named(file, ".debug_frame").handle;
}

static Dwarf *dwarf(struct image *image)
{
	if (EXCHANGE(image->tried.dwarf, true))
		return image->dwarf;

	const struct elf_file *file = has_dwarf(image->code) ? image->code : debug_file(image);

	/* A module's DWARF has yet to be relocated, and says nothing true until then. */
	if (file && file->header.e_type != ET_REL)
		image->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return image->dwarf;
}

/* Left to itself, libdw would open whatever path the file names, and believe it. */
static bool attach_shared_dwarf(struct image *image)
{
	const char *path;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(image->dwarf, &path, &bytes);

	if (size <= 0 || size > MAX_BUILD_ID_SIZE)
		return size == 0;

	struct build_id id = { .size = size };
	const char *own = has_dwarf(image->code) ? image->code->path : image->debug->path;
	AUTO_FREE char *real = path[0] == '/' ? NULL : realpath(own, NULL);
	AUTO_FREE char *full =
		real ? xasprintf("%.*s%s", (int)(basename(real) - real), real, path) :
		       xstrdup(path);

	memcpy(id.bytes, bytes, size);
	image->shared = search_debug(image->search, &id, full, NULL) ?:
				search_servers(image->search, &id, DEBUGINFOD_DEBUGINFO);
	if (image->shared)
		image->shared_dwarf = dwarf_begin_elf(image->shared->elf, DWARF_C_READ, NULL);
	if (image->shared_dwarf)
		dwarf_setalt(image->dwarf, image->shared_dwarf);
	return image->shared_dwarf;
}

size_t image_source(struct image *image, uint64_t address, struct source_frame *frames, size_t max)
{
	if (!EXCHANGE(image->tried.source, true) && dwarf(image) && attach_shared_dwarf(image))
		image->source = source_new(image->dwarf);
	return image->source ? source_frames(image->source, address, frames, max) : 0;
}

Dwarf_Frame *image_frame(struct image *image, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!EXCHANGE(image->tried.eh_frame, true) && image->code)
		image->eh_frame = dwarf_getcfi_elf(image->code->elf);
	if (dwarf_cfi_addrframe(image->eh_frame, address, &frame) == 0)
		return frame;
	/* Opening DWARF unpacks all of it, which is worth it only if .debug_frame is there. */
	if (!section_named(image->code, ".debug_frame").handle &&
	    !section_named(image->code, ".zdebug_frame").handle &&
	    !section_named(debug_file(image), ".debug_frame").handle)
		return NULL;
	return dwarf_cfi_addrframe(dwarf_getcfi(dwarf(image)), address, &frame) == 0 ? frame : NULL;
}

int image_machine(const struct image *image)
{
	return any_file(image)->header.e_machine;
}
