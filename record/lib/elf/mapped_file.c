#include "elf/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/memory.h"
#include "elf/build_id.h"
#include "elf/confined.h"
#include "procfs/process.h"

struct search {
	const struct mmap_record *mapping;
	uint64_t mapped_unix_ns;
	int fd, error;
};

bool mapped_file_has_inode(const struct mmap_record *mapping, int fd)
{
	union {
		long room; /* what the request declares; file systems write an int */
		uint32_t number;
	} generation = { 0 };
	struct stat status;

	if (fstat(fd, &status) < 0 || status.st_ino != mapping->inode)
		return false;
	/* Mappings from /proc have no generation, and some file systems tell none. */
	return !mapping->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       generation.number == (uint32_t)mapping->generation;
}

/* On btrfs and overlayfs, mappings have other numbers than stat() gives. So map it and look. */
static bool is_mapped_as(const struct mmap_record *mapping, int fd)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	SCOPED(procfs_maps_close) struct procfs_maps maps = procfs_maps_open(getpid());
	struct mmap_record own = { 0 };

	while (own.start != (uintptr_t)page && procfs_maps_next(&maps, &own))
		continue;
	munmap(page, 1);
	return own.start == (uintptr_t)page && own.major == mapping->major &&
	       own.minor == mapping->minor && own.inode == mapping->inode;
}

bool mapped_file_has_device_and_inode(const struct mmap_record *mapping, int fd)
{
	struct stat status;

	return mapped_file_has_inode(mapping, fd) && fstat(fd, &status) == 0 &&
	       (status.st_dev == makedev(mapping->major, mapping->minor) ||
		is_mapped_as(mapping, fd));
}

/* A time in the future is from before the clock was set back, or from another machine's clock. */
static bool has_passed_since(struct timespec time, uint64_t lag_ns, uint64_t unix_ns)
{
	return timespec_ns(time) + lag_ns > unix_ns &&
	       timespec_ns(time) <= clock_ns(CLOCK_REALTIME);
}

/*
 * Writing sets both times. A rename or an unlink sets only the change time, and `cp -p` sets the
 * other one back, so a file that has only its inode to vouch for it is judged by the change time.
 */
static bool was_written_since(const struct search *search, int fd, bool has_other_proof)
{
	uint64_t since_ns = search->mapped_unix_ns;
	struct timespec tick; /* by which file times lag */
	struct stat status;

	if (!since_ns)
		return false;
	if (fstat(fd, &status) < 0 || clock_getres(CLOCK_REALTIME_COARSE, &tick) < 0)
		return true;
	if (has_other_proof)
		return has_passed_since(status.st_mtim, 0, since_ns) &&
		       has_passed_since(status.st_ctim, 0, since_ns);
	return has_passed_since(status.st_ctim, timespec_ns(tick), since_ns);
}

bool mapped_file_was_touched(int fd, uint64_t unix_ns)
{
	struct stat status;

	/* Linking a file into the build-id cache sets its change time too. */
	return fstat(fd, &status) < 0 ||
	       has_passed_since(status.st_nlink > 1 ? status.st_mtim : status.st_ctim, 0, unix_ns);
}

size_t mapped_path_len(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t len = strlen(path), cut = strlen(suffix);

	return len > cut && strcmp(path + len - cut, suffix) == 0 ? len - cut : len;
}

bool mapped_file_has_path(const struct mmap_record *mapping, int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) < 0)
		return false;

	size_t len = mapped_path_len(path), wanted = mapped_path_len(mapping->path);

	return len >= wanted && memcmp(path + len - wanted, mapping->path, wanted) == 0;
}

bool mapped_file_is_at(int fd, pid_t pid, uint64_t address)
{
	SCOPED(procfs_maps_close)
	struct procfs_maps maps = procfs_maps_open(procfs_live_thread(pid));

	for (struct mmap_record line; procfs_maps_next(&maps, &line);)
		if (address - line.start < line.len)
			return mapped_file_has_inode(&line, fd);
	return false;
}

/* From Linux 6.8 on, /proc may name another device of an overlay than a perf record does. */
static bool is_on_overlay(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Takes over a candidate's descriptor, or -1 with errno set. Returns whether the search is over. */
static bool consider(struct search *search, int candidate, bool through_process)
{
	const struct mmap_record *mapping = search->mapping;
	AUTO_CLOSE int fd = candidate;

	if (fd < 0) {
		if (through_process && (errno == EACCES || errno == EPERM))
			search->error = errno;
		return false;
	}
	if (mapping->build_id.size		 ? !build_id_matches_fd(&mapping->build_id, fd) :
	    through_process && is_on_overlay(fd) ? !mapped_file_has_inode(mapping, fd) :
						   !mapped_file_has_device_and_inode(mapping, fd))
		return false;
	if (was_written_since(search, fd, through_process || mapping->build_id.size))
		search->error = ESTALE;
	else
		search->fd = TAKE_FD(fd);
	return true;
}

static bool consider_root(struct search *search, pid_t tid, bool through_process)
{
	AUTO_CLOSE int root_fd = confined_root_of(tid);

	return consider(search, root_fd < 0 ? -1 : confined_open(root_fd, search->mapping->path),
			through_process);
}

/* Only map_files reaches a library that was deleted, but it takes a capability. */
static bool consider_process(struct search *search, pid_t tid)
{
	const struct mmap_record *mapping = search->mapping;

	return consider(search,
			confined_open_path("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
					   mapping->start, mapping->start + mapping->len),
			true) ||
	       consider_root(search, tid, true) ||
	       consider(search, confined_open_path("/proc/%d/exe", tid), true);
}

int mapped_file_open(const struct mmap_record *mapping, uint64_t mapped_unix_ns,
		     const pid_t *neighbours, size_t nr_neighbours)
{
	struct search search = { mapping, mapped_unix_ns, -1, ENOENT };
	pid_t pid = mapping->pid;
	bool is_over = consider_process(&search, pid);
	pid_t tid = is_over ? 0 : procfs_live_thread(pid);

	if (tid && tid != pid)
		is_over = consider_process(&search, tid);
	for (size_t i = 0; i < nr_neighbours && !is_over; i++)
		is_over = consider_root(&search, neighbours[i], false);
	if (!is_over)
		consider_root(&search, getpid(), false);
	errno = search.error;
	return search.fd;
}
