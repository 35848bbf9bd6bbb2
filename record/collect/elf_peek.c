#include "record/collect/elf_peek.h"

#include <limits.h>
#include <sys/param.h>

#include "base/memory.h"

#define DEBUG_LINK ".gnu_debuglink"

enum { MAX_ENTRIES = 256, MAX_NAMES_SIZE = 16 << 10 };

bool peek_is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* What the file lacks reads as zeros. */
static void read_part(int fd, void *part, size_t size, uint64_t offset)
{
	ssize_t got = pread(fd, part, size, offset);

	memset((char *)part + MAX(got, 0), 0, size - MAX(got, 0));
}

static bool read_header(int fd, ElfW(Ehdr) * header)
{
	read_part(fd, header, sizeof(*header), 0);
	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ehsize == sizeof(*header);
}

segment_list peek_segments(int fd)
{
	segment_list segments = { 0 };
	ElfW(Ehdr) header;
	ElfW(Phdr) all[MAX_ENTRIES];
	size_t count = read_header(fd, &header) ? MIN(header.e_phnum, MAX_ENTRIES) : 0;

	read_part(fd, all, count * sizeof(*all), header.e_phoff);
	for (size_t i = 0; i < count; i++)
		if (all[i].p_type == PT_LOAD)
			vector_add(&segments, all[i]);
	return segments;
}

char *peek_debug_link(int fd)
{
	ElfW(Ehdr) header;
	ElfW(Shdr) sections[MAX_ENTRIES];
	size_t count = read_header(fd, &header) ? MIN(header.e_shnum, MAX_ENTRIES) : 0;
	char names[MAX_NAMES_SIZE], link[NAME_MAX];

	if (header.e_shstrndx >= count)
		return NULL;
	read_part(fd, sections, count * sizeof(*sections), header.e_shoff);
	read_part(fd, names, sizeof(names), sections[header.e_shstrndx].sh_offset);
	for (size_t i = 0; i < count; i++) {
		if (sections[i].sh_name > sizeof(names) - sizeof(DEBUG_LINK) ||
		    memcmp(names + sections[i].sh_name, DEBUG_LINK, sizeof(DEBUG_LINK)) != 0)
			continue;
		read_part(fd, link, sizeof(link), sections[i].sh_offset);
		return xstrndup(link, sizeof(link));
	}
	return NULL;
}
