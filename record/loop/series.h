/*
 * The files of --rotate. Each is called BASE.STAMP, and .BASE.STAMP.part until it is complete.
 * A recorder holds a lock on the files that it has not finished, which tells them from those that
 * a killed one has left.
 */
#pragma once

#include "record/session/options.h"

#define HIDDEN_SUFFIX ".part"

struct series {
	const char *base;
	struct retention keep;
	uint64_t last_stamp_ms;
};

/* The caller frees it. */
char *series_next_path(struct series *series);
/* Deletes the oldest files until the rest is within the limits. `newest` always stays. */
void series_prune(const struct series *series, const char *newest);
