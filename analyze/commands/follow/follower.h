/*
 * Loads recordings while they are written, and commits whenever it has caught up.
 *
 * Nothing but the database carries over to the next run. A recording that a follower has left open
 * is loaded again from its start, in the transaction that removes the first attempt. So a kill at
 * any moment leaves neither a gap nor a double.
 */
#pragma once

#include <signal.h>

#include "analyze/commands/follow/metrics.h"
#include "analyze/commands/follow/retention.h"
#include "analyze/ingest/load.h"

struct follower {
	struct loader *loader;
	struct retention retention;
	struct metrics *metrics; /* or NULL */
	const volatile sig_atomic_t *must_stop;
	struct map warnings; /* the names of the diagnostics that were printed */
};

/* A file of a folder, or standard input. */
struct followed_input {
	struct source source;
	const char *final_path; /* once it is complete */
	const char *name; /* in _followed_file; NULL for standard input */
	int64_t size; /* before it was read */
	int64_t replaced_id; /* as for recording_begin() */
};

/* Returns once the input has ended, or the follower must stop. */
int follower_load(struct follower *follower, const struct followed_input *input, struct error *err);

/* Sleeps until `fd` is readable, if it is not -1, or for a time. Returns whether it is readable. */
bool follower_wait(struct follower *follower, int fd, int timeout_ms);

/* Marks as incomplete what an earlier follower, or a failed load, has left open. */
int follower_close_recordings(struct follower *follower, struct error *err);

/* `size` is that of an incomplete file, or COMPLETE_FILE. `recording_id` may be 0. */
int follower_remember(struct follower *follower, const char *name, int64_t recording_id,
		      int64_t size, struct error *err);

enum { COMPLETE_FILE = -1, OPEN_FILE = -2 };

/* cgrec holds a lock on a file until it is complete. */
bool is_being_written(int fd);
