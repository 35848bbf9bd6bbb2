#include "record/collect/moved_text.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/memory.h"
#include "elf/mapped_file.h"
#include "procfs/process.h"
#include "record/collect/elf_peek.h"

enum { NR_PROBES = 64, PROBE_SIZE = 4096 };

struct region {
	pid_t tid;
	uint64_t start, end;
};

/* An address less `base` is the offset in the file. */
static bool has_same_bytes(struct region region, int fd, uint64_t base)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", region.tid);
	AUTO_CLOSE int memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t step = MAX((region.end - region.start) / NR_PROBES, PROBE_SIZE);
	char in_memory[PROBE_SIZE], in_file[PROBE_SIZE];

	for (uint64_t at = region.start; at < region.end; at += step) {
		ssize_t size = MIN(region.end - at, PROBE_SIZE);

		if (pread(memory_fd, in_memory, size, at) != size ||
		    pread(fd, in_file, size, at - base) != size ||
		    memcmp(in_memory, in_file, size) != 0)
			return false;
	}
	return true;
}

/* `bias` is what the loader has added to the file's addresses. */
static bool match_text(struct region region, int fd, const segment_list *segments, uint64_t bias,
		       uint64_t *offset)
{
	vector_for_each(text, segments) {
		uint64_t start = bias + text->p_vaddr, base = start - text->p_offset;
		struct region shared = { region.tid, MAX(region.start, start),
					 MIN(region.end, start + text->p_filesz) };

		if (text->p_flags & PF_X && shared.start < shared.end &&
		    has_same_bytes(shared, fd, base)) {
			*offset = region.start - base;
			return true;
		}
	}
	return false;
}

/* Segments can share a page of the file, so the neighbour may be any of several. */
static struct moved_text try_neighbour(struct region region, struct mmap_record neighbour)
{
	neighbour.pid = region.tid;

	AUTO_CLOSE int fd = neighbour.inode ? mapped_file_open(&neighbour, 0, NULL, 0) : -1;
	SCOPED(vector_release) segment_list segments = peek_segments(fd);
	uint64_t offset;

	vector_for_each(segment, &segments) {
		uint64_t bias =
			neighbour.start - neighbour.pgoff + segment->p_offset - segment->p_vaddr;

		if (neighbour.pgoff < segment->p_offset + segment->p_filesz &&
		    segment->p_offset < neighbour.pgoff + neighbour.len &&
		    match_text(region, fd, &segments, bias, &offset))
			return (struct moved_text){ TAKE_FD(fd), xstrdup(neighbour.path), offset };
	}
	return (struct moved_text){ .fd = -1 };
}

struct moved_text moved_text_find(pid_t pid, uint64_t start, uint64_t len)
{
	struct region region = { procfs_live_thread(pid), start, start + len };
	SCOPED(procfs_maps_close) struct procfs_maps maps = procfs_maps_open(region.tid);
	struct mmap_record line, below = { 0 }, above = { 0 };
	AUTO_FREE char *below_path = NULL;

	while (!above.inode && procfs_maps_next(&maps, &line)) {
		if (!line.inode || mapping_is_anonymous(line.path))
			continue;
		if (line.start >= region.end) {
			above = line;
		} else if (line.start < region.start) {
			free(EXCHANGE(below_path, xstrdup(line.path)));
			below = line;
			below.path = below_path;
		}
	}

	struct moved_text text = try_neighbour(region, below);

	return text.fd >= 0 ? text : try_neighbour(region, above);
}
