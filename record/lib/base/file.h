/* Whole reads and writes. Like the calls beneath them, these fail with errno set. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* A max_size for the files of /proc and /sys that do not grow with the system. */
enum { MAX_KERNEL_FILE = 1 << 20 };

/*
 * The contents of a file with a NUL after them, or NULL; EFBIG if there are more than max_size
 * bytes. Works for /proc and /sys too. `size` may be NULL.
 */
char *file_read(int dir_fd, const char *path, size_t max_size, size_t *size);
char *file_read_fd(int fd, size_t max_size, size_t *size);

/* Makes the directories above a path. If that fails, so will the path's use. */
void file_make_parents(char *path);

int file_write_all(int fd, const void *bytes, size_t size);
