/*
 * Makes, recognises and migrates our databases.
 *
 * To change the schema after a release, edit schema/tables.sql or views.sql, raise SCHEMA_VERSION,
 * and add schema/migrations/N.sql, which takes the tables of version N - 1 to N. Views need no
 * migration: they are made anew.
 */
#pragma once

#include "analyze/embedded.h"
#include "analyze/store/database.h"

enum { SCHEMA_APPLICATION_ID = 0x4367416e /* "CgAn" */, SCHEMA_VERSION = 1 };

/* In an empty file. */
int schema_create(sqlite3 *db, struct error *err);

/* Fails for a file that is not ours, or is newer than this program. */
int schema_version_of(sqlite3 *db, struct error *err);

/* Whether the file bears our mark, however new or damaged it is otherwise. */
bool schema_marks_file(const char *path);

/* Takes the database to `version` in one transaction, with the steps and views in `files`. */
int schema_upgrade(sqlite3 *db, const struct embedded_file *files, int version, struct error *err);
