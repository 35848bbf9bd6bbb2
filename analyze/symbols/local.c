#include "analyze/symbols/local.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "elf/confined.h"
#include "elf/mapped_file.h"
#include "jit/map_file.h"
#include "procfs/process.h"

static uint64_t boot_unix_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

/* A stream is taken to be written as it is read. */
static uint64_t end_unix_ns(const struct host *host)
{
	return host->written_unix_ns ?: clock_ns(CLOCK_REALTIME);
}

/* The earliest moment that the recording is known to cover. */
static uint64_t start_unix_ns(const struct host *host)
{
	return host->reference_unix_ns ?: end_unix_ns(host);
}

static bool has_our_boot_id(const struct host *host)
{
	if (!host->boot_id || !*host->boot_id)
		return false;

	AUTO_FREE char *ours =
		file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", MAX_KERNEL_FILE, NULL);

	return ours && text_after(ours, host->boot_id);
}

static bool is_same_host(const struct host *host)
{
	struct utsname ours;

	/* A recorder in a container has a host name of its own. */
	return (uname(&ours) == 0 && text_equal(host->hostname, ours.nodename)) ||
	       has_our_boot_id(host);
}

bool local_is_same_boot(const struct host *host)
{
	struct utsname ours;

	if (host->boot_id)
		return has_our_boot_id(host);
	return uname(&ours) == 0 && text_equal(host->hostname, ours.nodename) &&
	       text_equal(host->kernel, ours.release) && start_unix_ns(host) > boot_unix_ns();
}

bool is_injected_path(const char *path)
{
	return fnmatch("jitted-[0-9]*-[0-9]*.so", basename(path), 0) == 0;
}

static bool is_inode(int fd, const struct binary_identity *mapped)
{
	struct mmap_record mapping = {
		.major = mapped->major,
		.minor = mapped->minor,
		.inode = mapped->inode,
		.generation = is_injected_path(mapped->path) ? 0 : mapped->generation,
	};

	return mapped_file_has_device_and_inode(&mapping, fd);
}

/* The change time cannot be forged, but also moves when perf links the file into its cache. */
static bool is_unchanged_since(const struct stat *status, uint64_t unix_ns)
{
	return timespec_ns(status->st_nlink > 1 ? status->st_mtim : status->st_ctim) < unix_ns;
}

enum local_file local_compare_file(const struct host *host, const struct binary_identity *mapped,
				   int fd)
{
	uint64_t mapped_by_ns =
		is_injected_path(mapped->path) ? end_unix_ns(host) + 1 : start_unix_ns(host);
	struct stat status;

	if (!mapped->inode || !is_same_host(host) || fstat(fd, &status) < 0 ||
	    !is_unchanged_since(&status, mapped_by_ns))
		return LOCAL_UNKNOWN;
	if (is_inode(fd, mapped))
		return LOCAL_SAME;
	/* Devices are numbered anew at each boot, and a file may be a link to the mapped one. */
	return local_is_same_boot(host) && status.st_ino != mapped->inode ? LOCAL_OTHER :
									    LOCAL_UNKNOWN;
}

/* When the recorded process was started, or 0 if it is gone. */
static uint64_t start_of_living(const struct host *host, uint32_t pid)
{
	struct procfs_thread thread;

	if (!local_is_same_boot(host) || !procfs_read_thread(pid, pid, &thread))
		return 0;

	uint64_t started_ns = boot_unix_ns() + thread.start_ns;

	return started_ns < end_unix_ns(host) && procfs_live_thread(pid) ? started_ns : 0;
}

static int open_in_root_of(uint32_t pid, const char *path)
{
	AUTO_CLOSE int root_fd = confined_root_of(procfs_live_thread(pid));

	return root_fd < 0 ? -1 : confined_open(root_fd, path);
}

int local_open_jit_dump(const struct host *host, uint32_t pid, const struct binary_identity *mapped)
{
	AUTO_CLOSE int fd = start_of_living(host, pid) ? open_in_root_of(pid, mapped->path) : -1;

	if (fd < 0 && is_same_host(host))
		fd = confined_open_path("%s", mapped->path);
	return fd >= 0 && is_inode(fd, mapped) ? TAKE_FD(fd) : -1;
}

/* After an exec, the map is that of another program, whose code lies elsewhere. */
static bool has_code_at(uint32_t pid, uint64_t address)
{
	SCOPED(procfs_maps_close)
	struct procfs_maps maps = procfs_maps_open(procfs_live_thread(pid));

	for (struct mmap_record mapping; procfs_maps_next(&maps, &mapping);)
		if (address - mapping.start < mapping.len)
			return true;
	return !maps.file;
}

struct local_map local_find_jit_map(const struct host *host, uint32_t pid, uint64_t address,
				    bool must_live)
{
	const struct local_map none = { .fd = -1 };
	uint64_t started_ns = start_of_living(host, pid);
	struct procfs_credentials process = { pid, geteuid() };
	struct stat file;

	if (started_ns ? !procfs_read_credentials(pid, &process) :
			 must_live || !local_is_same_boot(host))
		return none;

	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", process.inner_pid);
	AUTO_CLOSE int fd = started_ns ? open_in_root_of(pid, path) : -1;

	/* Another user's root is closed to us. */
	if (fd < 0 && (!started_ns || (errno == EACCES && process.inner_pid == (pid_t)pid)))
		fd = confined_open_path("%s", path);
	/* Anyone can write to /tmp. */
	if (fd < 0 || fstat(fd, &file) < 0 || (file.st_uid && file.st_uid != process.file_uid))
		return none;

	uint64_t written_ns = timespec_ns(file.st_mtim);
	bool is_late = written_ns > end_unix_ns(host);

	if (started_ns ? !jit_map_is_since(&file, started_ns) :
			 is_late || written_ns <= boot_unix_ns())
		return none;
	if (is_late && !has_code_at(pid, address))
		return none;
	return (struct local_map){ TAKE_FD(fd), TAKE(path), is_late };
}
