/* A recording of our own: `cgrec | cganalyze follow`, into a folder that is removed afterwards. */
#pragma once

#include "base/memory.h"

struct feed {
	char *database;
	/* The rest is private. */
	char *folder;
	pid_t recorder, follower;
	int log_fd;
};

/* `cgroups` is for cgrec's -G, or NULL for the whole system. */
struct feed *feed_start(const char *cgroups, struct error *err);
void feed_free(struct feed *feed);
DEFINE_AUTO(struct feed *, feed_free)

/* Fails once either program has ended, with what it said. */
int feed_check(struct feed *feed, struct error *err);
