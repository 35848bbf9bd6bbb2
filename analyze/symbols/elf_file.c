#include "analyze/symbols/elf_file.h"

#include <lzma.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/vector.h"
#include "elf/build_id.h"
#include "elf/confined.h"
#include "elf/vdso.h"

enum {
	MAX_SECTION_SIZE = 1 << 30, /* of those read whole: symbols, relocations, PLT */
	MAX_UNPACKED_SIZE = 256 << 20,
};

/*
 * libelf allocates for every section before it looks at one. Only the escape for counts beyond
 * 16 bits makes that dangerous, and no linked program needs it.
 */
static bool has_plain_counts(const void *start, size_t size)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (size < sizeof(header))
		return false;
	memcpy(&header, start, sizeof(header));
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
		return header.wide.e_phnum != PN_XNUM &&
		       (header.wide.e_shnum || !header.wide.e_shoff);
	return header.narrow.e_phnum != PN_XNUM &&
	       (header.narrow.e_shnum || !header.narrow.e_shoff);
}

static struct elf_file *elf_file_new(const char *path)
{
	struct elf_file *file = NEW(struct elf_file);

	elf_version(EV_CURRENT);
	file->path = xstrdup(path);
	return file;
}

static struct file_version version_of(const struct stat *status)
{
	return (struct file_version){ status->st_dev, status->st_ino, status->st_size,
				      timespec_ns(status->st_mtim) };
}

struct elf_file *elf_file_of_fd(int fd, const char *path)
{
	struct stat status;
	Elf64_Ehdr start;

	if (fstat(fd, &status) < 0 || pread(fd, &start, sizeof(start), 0) != sizeof(start) ||
	    memcmp(start.e_ident, ELFMAG, SELFMAG) != 0 || !has_plain_counts(&start, sizeof(start)))
		return NULL;

	AUTO(elf_file_free) struct elf_file *file = elf_file_new(path);

	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(file->elf, &file->header) || elf_cntl(file->elf, ELF_C_FDDONE) < 0)
		return NULL;
	file->build_id = build_id_of_fd(fd);
	file->version = version_of(&status);
	return TAKE(file);
}

struct elf_file *elf_file_open(const char *path)
{
	AUTO_CLOSE int fd = confined_open_path("%s", path);

	return fd < 0 ? NULL : elf_file_of_fd(fd, path);
}

/* Takes the bytes over. */
static struct elf_file *elf_file_of_bytes(void *bytes, size_t size, const char *path)
{
	AUTO(elf_file_free) struct elf_file *file = elf_file_new(path);

	file->bytes = bytes;
	if (!has_plain_counts(bytes, size))
		return NULL;
	file->elf = elf_memory(bytes, size);
	file->build_id = build_id_of_image(bytes, size);
	return gelf_getehdr(file->elf, &file->header) ? TAKE(file) : NULL;
}

struct elf_file *elf_file_of_vdso(void)
{
	size_t size;
	const void *image = vdso_image(&size);

	return image ? elf_file_of_bytes(xmemdup(image, size), size, VDSO_PATH) : NULL;
}

struct elf_file *elf_file_unpack_symbols(const struct elf_file *file)
{
	struct section section = section_named(file, ".gnu_debugdata");
	const Elf_Data *packed = section_data(&section);
	SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	SCOPED(vector_release) byte_vector bytes = { 0 };
	lzma_ret result;

	if (!packed || lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0) != LZMA_OK)
		return NULL;
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	do {
		vector_reserve(&bytes, packed->d_size);
		stream.next_out = (uint8_t *)bytes.items + bytes.len;
		stream.avail_out = bytes.cap - bytes.len;
		result = lzma_code(&stream, LZMA_FINISH);
		bytes.len = stream.total_out;
	} while (result == LZMA_OK && bytes.len < MAX_UNPACKED_SIZE);
	if (result != LZMA_STREAM_END)
		return NULL;
	return elf_file_of_bytes(TAKE(bytes.items), bytes.len, file->path);
}

bool elf_file_has_changed(const struct elf_file *file)
{
	struct stat status;

	if (!file || !file->version.inode || stat(file->path, &status) < 0)
		return false;

	struct file_version now = version_of(&status);

	return now.inode == file->version.inode && memcmp(&now, &file->version, sizeof(now)) != 0;
}

static bool have_other_bytes(const struct section *a, const struct section *b)
{
	const Elf_Data *ours = section_data(a), *theirs = section_data(b);

	return ours && theirs &&
	       memcmp(ours->d_buf, theirs->d_buf, MIN(ours->d_size, theirs->d_size)) != 0;
}

bool elf_files_agree(const struct elf_file *a, const struct elf_file *b)
{
	static const char *const names[] = { ".text", ".rodata", ".eh_frame" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct section ours = section_named(a, names[i]);
		struct section theirs = section_named(b, names[i]);

		if (ours.handle && theirs.handle &&
		    (ours.header.sh_addr != theirs.header.sh_addr ||
		     ours.header.sh_size != theirs.header.sh_size ||
		     have_other_bytes(&ours, &theirs)))
			return false;
	}
	return true;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	free(file->bytes);
	free(file->path);
	free(file);
}

struct section section_at(const struct elf_file *file, size_t index)
{
	struct section section = { file ? elf_getscn(file->elf, index) : NULL, .name = "" };

	if (!section.handle || !gelf_getshdr(section.handle, &section.header))
		return (struct section){ 0 };
	section.name = elf_strptr(file->elf, file->header.e_shstrndx, section.header.sh_name) ?: "";
	return section;
}

struct section section_named(const struct elf_file *file, const char *name)
{
	sections_for_each(section, file)
		if (text_equal(section.name, name))
			return section;
	return (struct section){ 0 };
}

struct section section_of_type(const struct elf_file *file, uint32_t type)
{
	sections_for_each(section, file)
		if (section.header.sh_type == type)
			return section;
	return (struct section){ 0 };
}

Elf_Data *section_data(const struct section *section)
{
	if (!section->handle || section->header.sh_size > MAX_SECTION_SIZE)
		return NULL;

	Elf_Data *data = elf_getdata(section->handle, NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}
