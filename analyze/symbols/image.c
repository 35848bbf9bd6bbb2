#include "analyze/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

#include "analyze/symbols/eh_frame.h"
#include "analyze/symbols/go_code.h"
#include "analyze/symbols/plt.h"
#include "analyze/symbols/source.h"
#include "analyze/symbols/symtab.h"
#include "base/text.h"
#include "elf/confined.h"
#include "unwind/read.h"

struct segment {
	uint64_t offset, size, address;
};

struct image {
	const struct search *search;
	struct wanted_file wanted;
	char *path; /* that `wanted` points to */
	struct elf_file *code, *debug; /* one of them may be NULL */
	VECTOR(struct segment) segments;

	struct {
		bool debug, functions, stubs, dwarf, source, rules;
	} tried;
	struct elf_file *unpacked; /* MiniDebugInfo */
	const struct elf_file *symbol_file; /* with a full table, or NULL */
	range_vector functions, stub_sections, stubs;
	struct eh_frame *eh_frame;
	struct go_code *go; /* or NULL */
	Dwarf *dwarf, *shared_dwarf;
	struct elf_file *shared; /* what dwz moved out of the debug file */
	struct source *source;
	struct rule_table *rules;
	const char *source_flaw;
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
			search_debug(image->search, &image->wanted, image->code) ?:
				search_servers(image->search, &image->wanted, DEBUGINFOD_DEBUGINFO);
	return image->debug;
}

struct image *image_new(const struct search *search, const struct wanted_file *wanted,
			struct elf_file *code)
{
	struct image *image = NEW(struct image);

	image->search = search;
	image->wanted = *wanted;
	image->wanted.path = image->path = xstrdup(wanted->path);
	image->code = code;
	if (!code && wanted->path[0] == '/') /* the kernel's own code has only debug files */
		image->code = search_servers(search, wanted, DEBUGINFOD_EXECUTABLE);
	if (!image->code && !debug_file(image)) {
		image_free(image);
		return NULL;
	}
	read_segments(image);
	image->stub_sections = plt_sections(image->code);
	image->go = image->code ? go_code_of(image->code->elf) : NULL;
	return image;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	rules_free(image->rules);
	source_free(image->source);
	dwarf_end(image->dwarf);
	dwarf_end(image->shared_dwarf);
	vector_release(&image->segments);
	vector_release(&image->functions);
	vector_release(&image->stub_sections);
	vector_release(&image->stubs);
	eh_frame_free(image->eh_frame);
	free(image->go);
	elf_file_free(image->shared);
	elf_file_free(image->unpacked);
	elf_file_free(image->debug);
	elf_file_free(image->code);
	free(image->path);
	free(image);
}

bool image_has_changed(const struct image *image)
{
	return elf_file_has_changed(image->code) || elf_file_has_changed(image->debug);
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

/* Go's table goes first, so that a program has the same names whether or not it is stripped. */
const char *image_function(struct image *image, uint64_t address)
{
	const char *name = image->go ? go_code_function(image->go, address) : NULL;

	name = name ?: ranges_name(functions(image), address);
	return name && *name ? name : NULL;
}

bool image_function_start(struct image *image, uint64_t address, uint64_t *start)
{
	image->eh_frame = image->eh_frame ?: eh_frame_new(image->code);
	return eh_frame_function_start(image->eh_frame, address, start);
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
	if (!image->go)
		functions(image);
	return (image->symbol_file ?: any_file(image))->path;
}

bool image_is_stripped(struct image *image)
{
	functions(image);
	return !image->symbol_file;
}

static bool has_units(const struct elf_file *file)
{
	return section_named(file, ".debug_info").handle ||
	       section_named(file, ".zdebug_info").handle;
}

static bool has_dwarf(const struct elf_file *file)
{
	return has_units(file) || section_named(file, ".debug_frame").handle;
}

static const struct elf_file *dwarf_file(struct image *image)
{
	return has_dwarf(image->code) ? image->code : debug_file(image);
}

/* libdw looks for .dwo files beside the program only if it is given a descriptor. */
static Dwarf *open_dwarf(const struct elf_file *file)
{
	bool may_be_split = section_named(file, ".debug_addr").handle;
	AUTO_CLOSE int fd = may_be_split ? confined_open_path("%s", file->path) : -1;
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == file->version.inode)
		return dwarf_begin(fd, DWARF_C_READ);
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static Dwarf *dwarf(struct image *image)
{
	if (EXCHANGE(image->tried.dwarf, true))
		return image->dwarf;

	const struct elf_file *file = dwarf_file(image);

	/* A module's DWARF has yet to be relocated, and says nothing true until then. */
	if (file && file->header.e_type != ET_REL)
		image->dwarf = open_dwarf(file);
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

	const char *own = dwarf_file(image)->path;
	AUTO_FREE char *real = path[0] == '/' ? NULL : realpath(own, NULL);
	AUTO_FREE char *full =
		real ? xasprintf("%.*s%s", (int)(basename(real) - real), real, path) :
		       xstrdup(path);

	struct wanted_file wanted = { .id.size = size, .path = full };

	memcpy(wanted.id.bytes, bytes, size);
	image->shared = search_debug(image->search, &wanted, NULL) ?:
				search_servers(image->search, &wanted, DEBUGINFOD_DEBUGINFO);
	if (image->shared)
		image->shared_dwarf = dwarf_begin_elf(image->shared->elf, DWARF_C_READ, NULL);
	if (image->shared_dwarf)
		dwarf_setalt(image->dwarf, image->shared_dwarf);
	return image->shared_dwarf;
}

static void open_source(struct image *image)
{
	const struct elf_file *file = dwarf_file(image);

	if (!has_units(file) || file->header.e_type == ET_REL)
		return;
	if (!dwarf(image))
		image->source_flaw = UNREADABLE_DWARF;
	else if (!attach_shared_dwarf(image))
		image->source_flaw = "the file that it shares DWARF with (.gnu_debugaltlink) is "
				     "missing; install its debug package, or pass --symfs";
	else
		image->source = source_new(image->dwarf, file->path);
}

size_t image_source(struct image *image, uint64_t address, struct source_frame *frames, size_t max)
{
	size_t count = image->go ? go_code_source(image->go, address, frames, max) : 0;

	if (count)
		return count;
	if (!EXCHANGE(image->tried.source, true))
		open_source(image);
	return image->source ? source_frames(image->source, address, frames, max) : 0;
}

const char *image_source_flaw(const struct image *image)
{
	return image->source ? source_flaw(image->source) : image->source_flaw;
}

/* The debug file may have a .debug_frame. It is sought only where names need it too. */
const struct rule_table *image_rules(struct image *image)
{
	if (!EXCHANGE(image->tried.rules, true) && image->code) {
		const struct elf_file *debug =
			has_full_table(image->code) ? NULL : debug_file(image);

		image->rules = rules_read(image->code->elf, debug ? debug->elf : NULL,
					  &(struct error){ 0 });
	}
	return image->rules;
}
