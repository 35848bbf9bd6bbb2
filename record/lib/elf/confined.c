#include "elf/confined.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/memory.h"

enum { MAX_TRIES = 8 };

static int open_in_root(int root_fd, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd, tries = 0;

	/* A rename or mount anywhere on the host makes the kernel doubt a "..". */
	do
		fd = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < MAX_TRIES);
	return fd;
}

/* Reading some of the kernel's regular files blocks, or takes data from their real reader. */
static bool is_plain_data(int path_fd)
{
	struct stat file;
	struct statfs system;

	return fstat(path_fd, &file) == 0 && S_ISREG(file.st_mode) &&
	       fstatfs(path_fd, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
	       system.f_type != SYSFS_MAGIC && system.f_type != DEBUGFS_MAGIC &&
	       system.f_type != TRACEFS_MAGIC;
}

/* Takes an O_PATH descriptor, or -1. O_NONBLOCK is for a file that its owner holds a lease on. */
static int reopen_for_reading(int fd)
{
	AUTO_CLOSE int path_fd = fd;

	if (path_fd < 0)
		return -1;
	if (!is_plain_data(path_fd)) {
		errno = EINVAL;
		return -1;
	}

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", path_fd);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int confined_open(int root_fd, const char *path)
{
	return reopen_for_reading(open_in_root(root_fd, path, O_PATH));
}

int confined_open_directory(int root_fd, const char *path)
{
	return open_in_root(root_fd, path, O_RDONLY | O_DIRECTORY);
}

int confined_open_path(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *path = xvasprintf(format, args);
	va_end(args);

	return reopen_for_reading(open(path, O_PATH | O_CLOEXEC));
}

int confined_root_of(int pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/root", pid);

	return open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
}
