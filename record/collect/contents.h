/*
 * What is in a file that samples lie in. Each is identified, noted and kept.
 *
 * Paths, inodes and even build ids repeat, so a file is known by a fingerprint of its contents, and
 * one without a build id also by a hash of all of them. Reading goes a piece at a time, the file
 * with the least left first, so that one container's large files hold up no other's.
 */
#pragma once

#include <sys/stat.h>

#include "record/collect/debug_file.h"
#include "record/collect/keeper.h"
#include "record/collect/outlet.h"

struct contents *contents_new(struct keeper *keeper, struct outlet *outlet);

/* An ELF file, as it was opened for a mapping. Its descriptors stay the caller's. */
struct sighting {
	int fd;
	const char *path;
	struct seeker seeker;
	struct debug_file debug; /* if it has been found already */
	struct mapping_row row; /* without `file`; all zeros if there is no mapping to note */
	bool is_guess; /* the process was gone, so only the path and the build id vouch for it */
};

void contents_add(struct contents *contents, const struct sighting *sighting);
/* For a mapping that has no such file. */
void contents_add_row(struct contents *contents, struct mapping_row row);

/* Does a few milliseconds' work. False if there was none. */
bool contents_work(struct contents *contents);
/* Sends the rows that are ready. */
void contents_flush(struct contents *contents);
void contents_end_file(struct contents *contents);

/* Whether different files have been seen with this path and build id. */
bool contents_has_twins(const struct contents *contents, const char *path,
			const struct build_id *id);

static inline struct digest label_digest(const char *path, const struct build_id *id)
{
	return digest_of(path, strlen(path), digest_of(id->bytes, id->size, 0).low);
}
