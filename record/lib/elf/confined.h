/*
 * Opening files whose names, and whatever lies under those names, someone else controls. No link
 * and no ".." leads out of the directory given as the root, and nothing is opened for reading
 * before it is known to be plain data: not a FIFO, a device or a file of the kernel's.
 *
 * These return a descriptor, or -1 with errno set.
 */
#pragma once

#include "base/error.h"

int confined_open(int root_fd, const char *path);
int confined_open_directory(int root_fd, const char *path);

/* Follows links anywhere: for a path of our own root, or one of the kernel's links in /proc/PID. */
int confined_open_path(const char *format, ...) PRINTF(1);
/* The root of a process, for the first two. */
int confined_root_of(int pid);
