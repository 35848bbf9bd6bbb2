#include "elf/build_id.h"

#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

/* Linkers put the id among the first notes, and notes among the first segments and sections. */
enum { MAX_NOTES_SIZE = 4096, MAX_TABLE_SIZE = 64 << 10, MAX_NOTE_AREAS = 16 };

/*
 * libelf would do, but it allocates for as many sections as a file declares, which lets a sparse
 * file in a container exhaust the recorder's memory.
 */
struct elf_source {
	int fd;
	const char *image; /* or NULL, to read fd */
	size_t image_size;
	bool is_64bit, swap;
};

/* Where a table of segments or sections lies, and where its entries keep what we need. */
struct table {
	uint64_t offset;
	size_t entry_size, count;
	size_t type_at, offset_at, size_at, align_at;
	uint32_t note_type;
};

#define AT(elf, type, member) \
	((elf)->is_64bit ? offsetof(Elf64_##type, member) : offsetof(Elf32_##type, member))

static struct cursor read_at(const struct elf_source *elf, uint64_t offset, void *buffer,
			     size_t size)
{
	if (elf->image) {
		offset = MIN(offset, elf->image_size);
		return cursor_over(elf->image + offset, MIN(size, elf->image_size - offset),
				   elf->swap);
	}

	ssize_t got = pread(elf->fd, buffer, size, offset);

	return cursor_over(buffer, MAX(got, 0), elf->swap);
}

static uint64_t field(struct cursor structure, size_t at, size_t size)
{
	cursor_bytes(&structure, at, "earlier fields");
	return size == 2 ? cursor_u16(&structure, "field") :
	       size == 4 ? cursor_u32(&structure, "field") :
			   cursor_u64(&structure, "field");
}

static struct build_id find_in_notes(struct cursor notes, size_t align)
{
	const unsigned char *start = notes.next;
	struct build_id id = { 0 };

	while (cursor_left(&notes)) {
		uint32_t name_size = cursor_u32(&notes, "name size");
		uint32_t size = cursor_u32(&notes, "note size");
		uint32_t type = cursor_u32(&notes, "note type");
		const char *name = cursor_bytes(&notes, name_size, "note name");

		cursor_bytes(&notes, (start - notes.next) & (align - 1), "padding");

		const void *bytes = cursor_bytes(&notes, size, "note");

		if (!cursor_failed(&notes) && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof(ELF_NOTE_GNU) && !memcmp(name, ELF_NOTE_GNU, name_size)) {
			id.size = MIN(size, sizeof(id.bytes)); /* perf cuts longer ones too */
			memcpy(id.bytes, bytes, id.size);
			break;
		}
		cursor_bytes(&notes, (start - notes.next) & (align - 1), "padding");
	}
	return id;
}

static struct build_id find_in_table(const struct elf_source *elf, struct table table)
{
	size_t size = MIN(table.count * table.entry_size, MAX_TABLE_SIZE);
	size_t word = elf->is_64bit ? 8 : 4;
	AUTO_FREE char *buffer = xcalloc(size + 1, 1);
	struct cursor entries = read_at(elf, table.offset, buffer, size);
	struct build_id id = { 0 };

	for (int areas = 0; cursor_left(&entries) && !id.size && areas < MAX_NOTE_AREAS;) {
		struct cursor entry = cursor_narrow(&entries, table.entry_size, "entry");
		uint64_t notes_size = field(entry, table.size_at, word);
		char notes[MAX_NOTES_SIZE];

		if (field(entry, table.type_at, 4) != table.note_type)
			continue;
		id = find_in_notes(read_at(elf, field(entry, table.offset_at, word), notes,
					   MIN(notes_size, sizeof(notes))),
				   field(entry, table.align_at, word) == 8 ? 8 : 4);
		areas++;
	}
	return id;
}

static struct build_id find_in_elf(struct elf_source *elf)
{
	Elf64_Ehdr buffer;
	struct cursor header = read_at(elf, 0, &buffer, sizeof(buffer));

	if (cursor_left(&header) < sizeof(buffer) || memcmp(header.next, ELFMAG, SELFMAG) != 0)
		return (struct build_id){ 0 };
	elf->is_64bit = header.next[EI_CLASS] == ELFCLASS64;
	elf->swap = (header.next[EI_DATA] == ELFDATA2LSB) != (BYTE_ORDER == LITTLE_ENDIAN);
	header.swap = elf->swap;

	size_t word = elf->is_64bit ? 8 : 4;
	struct table segments = {
		.offset = field(header, AT(elf, Ehdr, e_phoff), word),
		.entry_size = field(header, AT(elf, Ehdr, e_phentsize), 2),
		.count = field(header, AT(elf, Ehdr, e_phnum), 2),
		.type_at = AT(elf, Phdr, p_type),
		.offset_at = AT(elf, Phdr, p_offset),
		.size_at = AT(elf, Phdr, p_filesz),
		.align_at = AT(elf, Phdr, p_align),
		.note_type = PT_NOTE,
	};
	struct table sections = {
		.offset = field(header, AT(elf, Ehdr, e_shoff), word),
		.entry_size = field(header, AT(elf, Ehdr, e_shentsize), 2),
		.count = field(header, AT(elf, Ehdr, e_shnum), 2),
		.type_at = AT(elf, Shdr, sh_type),
		.offset_at = AT(elf, Shdr, sh_offset),
		.size_at = AT(elf, Shdr, sh_size),
		.align_at = AT(elf, Shdr, sh_addralign),
		.note_type = SHT_NOTE,
	};
	struct build_id id = find_in_table(elf, segments);

	/* Modules have no segments, and Go leaves the id out of its note segment. */
	return id.size ? id : find_in_table(elf, sections);
}

struct build_id build_id_of_fd(int fd)
{
	return find_in_elf(&(struct elf_source){ .fd = fd });
}

struct build_id build_id_of_image(const void *image, size_t size)
{
	return find_in_elf(&(struct elf_source){ .fd = -1, .image = image, .image_size = size });
}

struct build_id build_id_of_notes_file(const char *path)
{
	size_t size = 0;
	AUTO_FREE char *notes = file_read(AT_FDCWD, path, MAX_TABLE_SIZE, &size);

	return find_in_notes(cursor_over(notes, size, false), 4);
}

/* Recordings hold these ids, so neither the mark nor the hash may change. */
static const uint8_t stand_in_mark[] = { 0xc6, 0x4e, 0xc0, 0x00 };

struct stand_in_hash {
	XXH3_state_t *state;
};

struct stand_in_hash *stand_in_hash_new(void)
{
	struct stand_in_hash *hash = NEW(struct stand_in_hash);

	hash->state = XXH3_createState();
	if (!hash->state)
		out_of_memory();
	XXH3_128bits_reset(hash->state);
	return hash;
}

void stand_in_hash_add(struct stand_in_hash *hash, const void *bytes, size_t size)
{
	XXH3_128bits_update(hash->state, bytes, size);
}

struct build_id stand_in_hash_result(const struct stand_in_hash *hash)
{
	struct build_id id = { .size = sizeof(stand_in_mark) + sizeof(XXH128_canonical_t) };

	XXH128_canonicalFromHash(mempcpy(id.bytes, stand_in_mark, sizeof(stand_in_mark)),
				 XXH3_128bits_digest(hash->state));
	return id;
}

void stand_in_hash_free(struct stand_in_hash *hash)
{
	if (hash)
		XXH3_freeState(hash->state);
	free(hash);
}

static bool hash_part(struct stand_in_hash *hash, int fd, off_t start, off_t end)
{
	char block[64 << 10];

	for (ssize_t got; start < end; start += got) {
		got = pread(fd, block, MIN(end - start, (off_t)sizeof(block)), start);
		if (got <= 0)
			return false;
		stand_in_hash_add(hash, block, got);
	}
	return true;
}

struct build_id build_id_stand_in(int fd)
{
	AUTO(stand_in_hash_free) struct stand_in_hash *hash = stand_in_hash_new();
	struct stat file;

	if (fstat(fd, &file) < 0 || file.st_size > MAX_STAND_IN_SIZE ||
	    !hash_part(hash, fd, 0, file.st_size))
		return (struct build_id){ 0 };
	return stand_in_hash_result(hash);
}

uint64_t fingerprint_of(int fd, off_t size)
{
	AUTO(stand_in_hash_free) struct stand_in_hash *hash = stand_in_hash_new();
	off_t head = MIN(size, FINGERPRINTED_SIZE / 2);

	if (!hash_part(hash, fd, 0, head) ||
	    !hash_part(hash, fd, MAX(head, size - FINGERPRINTED_SIZE / 2), size))
		return 0;
	return XXH3_128bits_digest(hash->state).low64 + size;
}

bool build_id_is_stand_in(const struct build_id *id)
{
	return id->size == sizeof(id->bytes) &&
	       memcmp(id->bytes, stand_in_mark, sizeof(stand_in_mark)) == 0;
}

bool build_id_matches_fd(const struct build_id *id, int fd)
{
	struct build_id found = build_id_of_fd(fd);

	if (!found.size && build_id_is_stand_in(id))
		found = build_id_stand_in(fd);
	return build_id_equal(id, &found);
}

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text text = { 0 };

	text_hex(text.hex, id->bytes, MIN(id->size, sizeof(id->bytes)));
	return text;
}

struct build_id build_id_from_text(const char *hex)
{
	size_t digits = hex ? strspn(hex, "0123456789abcdefABCDEF") : 0;
	struct build_id id = { 0 };

	if (!digits || hex[digits] || digits % 2 || digits / 2 > sizeof(id.bytes))
		return id;
	for (; *hex; hex += 2)
		id.bytes[id.size++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return id;
}
