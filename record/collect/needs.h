/*
 * Which kept files are needed by recordings that still exist. Each recording has a list of them in
 * ROOT/[cgrec]/.needs. It is recognized by its inode, so it may be renamed within its folder.
 */
#pragma once

#include <limits.h>

#include "base/map.h"

/* All zeros for a pipe. */
struct recording_place {
	uint64_t device, inode, birth_ns;
	char folder[PATH_MAX];
};

struct recording_place recording_place_of(int fd);

/* Opens a recording's list for needs_add(), or returns -1. `kept` is the path of [cgrec]. */
int needs_open(const char *kept, const struct recording_place *place);
void needs_add(int list_fd, uint64_t fingerprint);

/* Adds the fingerprints in all lists to a set, and deletes the lists whose recordings are gone. */
void needs_read_all(const char *kept, struct map *fingerprints);
