/*
 * Where an export goes. A regular file is drafted beside its place and renamed when it is whole, so
 * a failure leaves the old one as it was. Devices and pipes are written directly.
 */
#pragma once

#include "base/memory.h"

struct destination {
	FILE *stream;
	/* The rest is private. */
	const char *name; /* for messages */
	char *path, *draft_path; /* NULL unless a file is being replaced */
};

/* NULL or "-" is standard output. Refuses `database`, by whatever name it is given. */
struct destination *destination_open(const char *path, const char *database, struct error *err);
int destination_commit(struct destination *destination, struct error *err);
/* Discards what was not committed. */
void destination_free(struct destination *destination);
DEFINE_AUTO(struct destination *, destination_free)
