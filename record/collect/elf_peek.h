/*
 * The little that the collector must know of an ELF file. Containers control these files, so each
 * question costs a few bounded reads. Only the first works on files of another class than ours.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

#include "base/vector.h"

bool peek_is_elf(int fd);

typedef VECTOR(ElfW(Phdr)) segment_list;

/* Those that are loaded. */
segment_list peek_segments(int fd);

/* The name in .gnu_debuglink, which the caller frees, or NULL. */
char *peek_debug_link(int fd);
