/*
 * Deletes the oldest data: for --keep-age and --keep-size, and when the disk is nearly full.
 *
 * On a full disk the database keeps the size that it has, and new data takes the place of old. It
 * shrinks only if a transaction needs more log than is reserved, or it would give its whole history
 * to whatever is filling the disk.
 */
#pragma once

#include "analyze/store/dictionary.h"

struct retention {
	uint64_t age_ns, bytes; /* 0: no limit */
	sqlite3 *db;
	struct dictionary *dictionary; /* the loader's */
	/* The rest is private. */
	uint64_t log_bytes;
	bool has_warned_of_disk, has_warned_of_size, has_warned_of_age;
};

/* The tables take a good part of this when they are empty. */
enum { LEAST_KEEP_SIZE = 8 << 20 };

/* Prepares the database for writing, on a full disk too. */
int retention_start(struct retention *retention, struct error *err);

/* Between transactions. `is_loading`: a recording is open, and uses the dictionary. */
int retention_apply(struct retention *retention, bool is_loading, struct error *err);

/* After a write has failed for lack of space, with no recording open. Fails if nothing is left. */
int retention_make_room(struct retention *retention, struct error *err);
