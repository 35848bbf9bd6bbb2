#include "jit/dump.h"

#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, ARCH_TIMESTAMPS = 1 };
enum { CODE_LOAD, CODE_MOVE };
enum { PREFIX_SIZE = 16, LOAD_SIZE = 56, MOVE_SIZE = 64 };

bool jit_dump_is_path(const char *path)
{
	/* It is asked of each mapping, and fnmatch() is slow. */
	return strstr(path, "jit-") && fnmatch("jit-[0-9]*.dump*", basename(path), 0) == 0;
}

static struct cursor read_at(const struct jit_dump *dump, int fd, void *buffer, size_t size)
{
	ssize_t got = pread(fd, buffer, size, dump->offset);

	return cursor_over(buffer, MAX(got, 0), dump->swap);
}

static bool read_header(struct jit_dump *dump, int fd)
{
	char buffer[HEADER_SIZE];
	struct cursor header = read_at(dump, fd, buffer, sizeof(buffer));
	uint32_t magic = cursor_u32(&header, "the magic number");

	if (magic != MAGIC && magic != bswap_32(MAGIC))
		return false;
	header.swap ^= magic != MAGIC;
	dump->swap = header.swap;
	cursor_u32(&header, "the version");

	uint32_t size = cursor_u32(&header, "the header's size");

	cursor_bytes(&header, 3 * sizeof(uint32_t) + sizeof(uint64_t), "machine, pid and time");
	dump->has_monotonic_times = !(cursor_u64(&header, "the flags") & ARCH_TIMESTAMPS);
	dump->offset = cursor_failed(&header) || size < HEADER_SIZE ? 0 : size;
	return dump->offset;
}

bool jit_dump_next(struct jit_dump *dump, int fd, uint64_t file_size, struct jit_dump_code *code)
{
	if ((!dump->offset && !read_header(dump, fd)) || dump->offset >= file_size)
		return false;

	char buffer[MOVE_SIZE];
	struct cursor record = read_at(dump, fd, buffer, sizeof(buffer));
	uint32_t type = cursor_u32(&record, "the type"), size = cursor_u32(&record, "the size");

	if (size < PREFIX_SIZE || size > file_size - dump->offset)
		return false;
	*code = (struct jit_dump_code){ .time_ns = cursor_u64(&record, "the time") };
	if ((type == CODE_LOAD && size > LOAD_SIZE) || (type == CODE_MOVE && size >= MOVE_SIZE)) {
		cursor_bytes(&record, 2 * sizeof(uint32_t) + sizeof(uint64_t), "pid, tid and vma");
		if (type == CODE_MOVE)
			code->old_start = cursor_u64(&record, "the old address");
		else
			code->name_offset = dump->offset + LOAD_SIZE;
		code->start = cursor_u64(&record, "the address");

		uint64_t code_size = cursor_u64(&record, "the code's size");

		code->size = code_size <= UINT32_MAX ? code_size : 0;
	}
	dump->offset += size;
	return true;
}

bool jit_read_name(int fd, uint64_t offset, char name[MAX_JIT_NAME])
{
	ssize_t got = pread(fd, name, MAX_JIT_NAME - 1, offset);

	if (got <= 0)
		return false;
	name[got] = '\0';

	size_t len = strcspn(name, "\n");
	bool is_whole = len < (size_t)got;

	name[len] = '\0';
	return len && is_whole;
}
