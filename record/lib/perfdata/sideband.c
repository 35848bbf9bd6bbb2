#include "perfdata/sideband.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

static struct build_id build_id_of(const void *bytes, size_t size)
{
	struct build_id id = { .size = bytes ? MIN(size, MAX_BUILD_ID_SIZE) : 0 };

	if (bytes)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

static void parse_file_identity(uint16_t misc, struct cursor *body, struct mmap_record *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u8(body, "the build id's size");

		cursor_bytes(body, 3, "padding");
		mmap->build_id =
			build_id_of(cursor_bytes(body, MAX_BUILD_ID_SIZE, "the build id"), size);
	} else {
		mmap->major = cursor_u32(body, "the device");
		mmap->minor = cursor_u32(body, "the device");
		mmap->inode = cursor_u64(body, "the inode");
		mmap->generation = cursor_u64(body, "the inode's generation");
	}
}

struct mmap_record mmap_record_parse(uint32_t type, uint16_t misc, struct cursor *body)
{
	struct mmap_record mmap = { 0 };

	mmap.pid = cursor_u32(body, "the pid");
	mmap.tid = cursor_u32(body, "the tid");
	mmap.start = cursor_u64(body, "the mapping's start");
	mmap.len = cursor_u64(body, "the mapping's length");
	mmap.pgoff = cursor_u64(body, "the mapping's offset");
	if (type == PERF_RECORD_MMAP2) {
		parse_file_identity(misc, body, &mmap);
		mmap.prot = cursor_u32(body, "the mapping's protection");
		mmap.flags = cursor_u32(body, "the mapping's flags");
	}
	mmap.path = cursor_string(body, "the mapping's path");
	return mmap;
}

struct comm_record comm_record_parse(struct cursor *body)
{
	struct comm_record comm;

	comm.pid = cursor_u32(body, "the pid");
	comm.tid = cursor_u32(body, "the tid");
	comm.comm = cursor_string(body, "the thread's name");
	return comm;
}

struct task_record task_record_parse(struct cursor *body)
{
	struct task_record task;

	task.pid = cursor_u32(body, "the pid");
	task.parent_pid = cursor_u32(body, "the parent's pid");
	task.tid = cursor_u32(body, "the tid");
	task.parent_tid = cursor_u32(body, "the parent's tid");
	task.time_ns = cursor_left(body) ? cursor_u64(body, "the time") : 0;
	return task;
}

struct cgroup_record cgroup_record_parse(struct cursor *body)
{
	struct cgroup_record cgroup;

	cgroup.id = cursor_u64(body, "the cgroup's id");
	cgroup.path = cursor_string(body, "the cgroup's path");
	return cgroup;
}

struct ksymbol_record ksymbol_record_parse(struct cursor *body)
{
	struct ksymbol_record ksymbol;

	ksymbol.address = cursor_u64(body, "the symbol's address");
	ksymbol.len = cursor_u32(body, "the symbol's length");
	cursor_u16(body, "the symbol's kind");
	ksymbol.flags = cursor_u16(body, "the symbol's flags");
	ksymbol.name = cursor_string(body, "the symbol's name");
	return ksymbol;
}

struct build_id_record build_id_record_parse(uint16_t misc, struct cursor *body, bool has_pid)
{
	struct build_id_record entry;

	if (has_pid)
		cursor_u32(body, "the machine's pid");

	const void *bytes = cursor_bytes(body, MAX_BUILD_ID_SIZE, "the build id");
	uint8_t size = cursor_u8(body, "the build id's size");

	cursor_bytes(body, 3, "padding");
	entry.build_id = build_id_of(bytes, misc & MISC_BUILD_ID_SIZE ? size : MAX_BUILD_ID_SIZE);
	entry.path = cursor_string(body, "the file's path");
	return entry;
}

uint64_t task_birth_ns(const struct task_record *fork, uint16_t misc, uint64_t record_ns)
{
	return misc & PERF_RECORD_MISC_FORK_EXEC ? fork->time_ns : record_ns;
}

bool mapping_is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon",  "/anon_hugepage", "/dev/zero", "/SYSV",
		"/memfd:", "[anon",	     "[heap]",	  "[stack"
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_after(path, prefixes[i]))
			return true;
	return false;
}
