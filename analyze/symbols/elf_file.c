#include "analyze/symbols/elf_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <lzma.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/text.h"
#include "base/vector.h"
#include "buildid/build_id.h"

enum {
	MAX_SECTION_SIZE = 1 << 30, /* of those read whole: symbols, relocations, PLT */
	MAX_UNPACKED_SIZE = 256 << 20,
};

/* On these file systems a read may block or reach a device. */
static bool is_kernel_interface(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
	       system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
	       system.f_type == TRACEFS_MAGIC;
}

int open_plain_file(const char *path)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	char link[32];

	if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) ||
	    is_kernel_interface(handle))
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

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

struct elf_file *elf_file_of_fd(int fd, const char *path)
{
	Elf64_Ehdr start;

	if (pread(fd, &start, sizeof(start), 0) != sizeof(start) ||
	    memcmp(start.e_ident, ELFMAG, SELFMAG) != 0 || !has_plain_counts(&start, sizeof(start)))
		return NULL;

	AUTO(elf_file_free) struct elf_file *file = elf_file_new(path);

	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(file->elf, &file->header) || elf_cntl(file->elf, ELF_C_FDDONE) < 0)
		return NULL;
	file->build_id = build_id_of_fd(fd);
	return TAKE(file);
}

struct elf_file *elf_file_open(const char *path)
{
	AUTO_CLOSE int fd = open_plain_file(path);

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
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;

	size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;

	return elf_file_of_bytes(xmemdup(header, size), size, "[vdso]");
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
