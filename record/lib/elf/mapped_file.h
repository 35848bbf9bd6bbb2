/*
 * Opens the very file that a process has mapped, wherever its root is.
 *
 * The process itself is asked first. If it is gone, as one that lives 20 ms mostly is, the path is
 * looked up in our own root and in the roots of other processes. A candidate counts only if it has
 * the mapping's build id or, lacking that, its inode, and was not written to since it was mapped.
 *
 * The file system may be one that hangs, so the thread that drains the rings must not call this.
 */
#pragma once

#include <sys/types.h>

#include "perfdata/sideband.h"

/*
 * `mapped_unix_ns` is the record's time on the wall clock, or 0 for a mapping read from /proc.
 * `neighbours` may share the root of mapping->pid: its ancestors, or others in its cgroup.
 *
 * Returns a descriptor for reading, or -1 with errno set to:
 *	EACCES	it is another user's process: that takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH
 *	EPERM	it is a deleted library: that takes CAP_CHECKPOINT_RESTORE
 *	ESTALE	the file was written to after it was mapped
 *	ENOENT	it is gone
 */
int mapped_file_open(const struct mmap_record *mapping, uint64_t mapped_unix_ns,
		     const pid_t *neighbours, size_t nr_neighbours);

/* Of a mapping's path, without what the kernel adds for a file that was removed or replaced. */
size_t mapped_path_len(const char *path);

/* Whether it was renamed, deleted or changed since, so that it may have taken another's place. */
bool mapped_file_was_touched(int fd, uint64_t unix_ns);
/* Whether an open file lies, or last lay, at a mapping's path, below whatever root. */
bool mapped_file_has_path(const struct mmap_record *mapping, int fd);
/* Whether a process has an open file mapped at an address now. */
bool mapped_file_is_at(int fd, pid_t pid, uint64_t address);

/* Whether an open file has a mapping's inode number and generation. */
bool mapped_file_has_inode(const struct mmap_record *mapping, int fd);
/* The same, and it is on the mapping's device. */
bool mapped_file_has_device_and_inode(const struct mmap_record *mapping, int fd);
