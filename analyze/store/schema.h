/*
 * Makes, recognises and migrates our databases.
 *
 * The schema is every file in schema/tables/ and schema/views/. To change it after a release, raise
 * SCHEMA_VERSION and see that schema/migrations/ has two files for each older version N:
 *
 *	N-before.sql	drops N's views, and renames the tables that have changed
 *			(here the tables and views that are missing are made)
 *	N-after.sql	moves the rows over, and drops the renamed tables
 */
#pragma once

#include "analyze/store/database.h"

enum { SCHEMA_APPLICATION_ID = 0x4367416e /* "CgAn" */, SCHEMA_VERSION = 2 };

/* In an empty file. */
int schema_create(sqlite3 *db, struct error *err);

/* Fails for a file that is not ours, or is newer than this program. */
int schema_version_of(sqlite3 *db, struct error *err);

/* Whether the file bears our mark, however new or damaged it is otherwise. */
bool schema_marks_file(const char *path);

/* Takes the database to SCHEMA_VERSION in one transaction. */
int schema_upgrade(sqlite3 *db, struct error *err);
