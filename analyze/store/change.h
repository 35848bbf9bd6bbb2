/*
 * The right to change a database file: to replace it, or to add to it.
 *
 * DB.loading is both the lock and the new database while it is being built. It becomes DB with one
 * rename, so a load that dies leaves DB as it was, and the next one removes DB.loading.
 */
#pragma once

#include "analyze/store/database.h"

enum change_kind {
	CHANGE_REPLACE,
	CHANGE_REPLACE_ANY, /* also a database of several recordings, or one that we cannot read */
	CHANGE_APPEND, /* makes the database if there is none */
	CHANGE_FOLLOW, /* the same, but at once; other changes are then refused */
	CHANGE_EDIT, /* of a database that exists */
};

struct change {
	sqlite3 *db;
	bool is_new;
	/* The rest is private. */
	char *path, *draft_path;
	int lock_fd;
};

/* Waits for any other change to end, unless that is a follower. */
struct change *change_begin(const char *path, enum change_kind kind, struct error *err);

/* Whether a follower is running on this database right now. */
bool change_has_follower(const char *path);

/* Puts a new database in place, and keeps the previous one as DB.old. */
int change_publish(struct change *change, struct error *err);

/* Discards a new database that was not published. */
void change_free(struct change *change);
DEFINE_AUTO(struct change *, change_free)
