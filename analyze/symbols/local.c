#include "analyze/symbols/local.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { STAT_START_TIME_FIELD = 22 };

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

/* On btrfs and overlayfs, mappings have other numbers than stat() gives. So map it and look. */
static bool is_mapped_as(int fd, const struct binary_identity *mapped)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	AUTO(fclose) FILE *maps = fopen("/proc/self/maps", "re");
	AUTO_FREE char *start = xasprintf("%08" PRIxPTR "-", (uintptr_t)page);
	AUTO_FREE char *numbers = xasprintf(" 00000000 %02x:%02x %" PRIu64 " ", mapped->major,
					    mapped->minor, mapped->inode);
	AUTO_FREE char *line = NULL;
	bool is_equal = false;

	for (size_t size = 0; maps && !is_equal && getline(&line, &size, maps) > 0;)
		is_equal = text_after(line, start) && strstr(line, numbers);
	munmap(page, 1);
	return is_equal;
}

static bool is_inode(int fd, const struct stat *status, const struct binary_identity *mapped)
{
	union {
		long room; /* what the request declares; file systems write an int */
		uint32_t number;
	} generation = { 0 };

	if ((status->st_dev != makedev(mapped->major, mapped->minor) ||
	     status->st_ino != mapped->inode) &&
	    !is_mapped_as(fd, mapped))
		return false;
	/* Mappings older than the recording have no generation, and some file systems tell none. */
	return !mapped->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       generation.number == (uint32_t)mapped->generation;
}

/* The change time cannot be forged, but also moves when perf links the file into its cache. */
static bool is_unchanged_since(const struct stat *status, uint64_t unix_ns)
{
	return timespec_ns(status->st_nlink > 1 ? status->st_mtim : status->st_ctim) < unix_ns;
}

enum local_file local_compare_file(const struct host *host, const struct binary_identity *mapped,
				   int fd)
{
	struct stat status;

	if (!mapped->inode || !is_same_host(host) || fstat(fd, &status) < 0 ||
	    !is_unchanged_since(&status, start_unix_ns(host)))
		return LOCAL_UNKNOWN;
	if (is_inode(fd, &status, mapped))
		return LOCAL_SAME;
	/* Devices are numbered anew at each boot, and a file may be a link to the mapped one. */
	return local_is_same_boot(host) && status.st_ino != mapped->inode ? LOCAL_OTHER :
									    LOCAL_UNKNOWN;
}

/* When the process that has this pid now was started, and by whom; false if there is none. */
static bool find_process(uint32_t pid, uint64_t *started_unix_ns, uid_t *owner)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/stat", pid);
	AUTO_FREE char *fields = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
	const char *field = fields ? strrchr(fields, ')') : NULL;
	struct stat status;

	for (int number = 2; field && number < STAT_START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field || stat(path, &status) < 0)
		return false;
	*started_unix_ns =
		boot_unix_ns() + strtoull(field, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	*owner = status.st_uid;
	return true;
}

bool local_is_jit_map_of(const struct host *host, uint32_t pid, int fd)
{
	struct stat status;
	uint64_t started;
	uid_t owner;

	if (!local_is_same_boot(host) || fstat(fd, &status) < 0)
		return false;

	uint64_t written = timespec_ns(status.st_mtim);
	bool is_ours = status.st_uid == 0 || status.st_uid == geteuid(); /* anyone can write /tmp */

	/* File times lag by a tick, and start times are rounded. */
	if (find_process(pid, &started, &owner) && started < end_unix_ns(host))
		return (is_ours || status.st_uid == owner) && written + NSEC_PER_SEC > started;
	return is_ours && written > boot_unix_ns() && written <= end_unix_ns(host);
}
