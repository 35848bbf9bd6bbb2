/*
 * How a change to a database that exists is made safe.
 *
 * While we write, the database is in WAL mode, so that no reader waits. At rest it is in rollback
 * mode, which makes it one file that can be copied, and read from a read-only place.
 */
#pragma once

#include "analyze/store/database.h"

/* Before a transaction. It waits for the readers only the first time. Fails with ENOSPC too. */
int journal_begin(sqlite3 *db, struct error *err);

/* Makes it one file again, unless it has other connections. The last of ours tries once more. */
void journal_end(sqlite3 *db);

/* Sets disk space aside for the log, so that deleting still works once the disk is full. */
void journal_reserve(sqlite3 *db, uint64_t bytes);

/*
 * For deleting on a disk that is full already. Changes then need no space, but SIGKILL or a power
 * cut during a commit can damage the database. journal_end() undoes this.
 */
int journal_keep_in_memory(sqlite3 *db, struct error *err);
