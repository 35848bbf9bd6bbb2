/* Sums segments in SQL, within the caller's transaction. */
#pragma once

#include "analyze/store/database.h"

/*
 * Makes again, from the rows, all sums of a recording that depend on names or on wakers. That is
 * slower than the loader's own summing. The id 0 stands for every recording.
 */
int segment_sums_redo(sqlite3 *db, int64_t recording_id, struct error *err);
