/* Sums segments into blocks, so that a report on a day reads no more than one on an hour. */
#pragma once

#include "analyze/store/database.h"

/* Makes a block of each run of segments that is long enough, within the caller's transaction. */
int blocks_build(sqlite3 *db, const char *id_space, struct error *err);
int blocks_build_all(sqlite3 *db, struct error *err);
