/* Deletes recordings and segments, within the caller's transaction. */
#pragma once

#include "analyze/store/database.h"

/* An open dictionary that the recording used must be closed afterwards. */
int remove_recording(sqlite3 *db, int64_t recording_id, struct error *err);

/* The recording keeps its cgroups and its stacks. */
int remove_segment(sqlite3 *db, int64_t segment_id, struct error *err);
