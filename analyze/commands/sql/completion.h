/* Completing a name at the SQL prompt. */
#pragma once

#include <sqlite3.h>

/*
 * What all names share that continue the last word of `typed`: tables, views, columns, keywords and
 * dot commands. Where there are several, *choices lists them. The caller frees both.
 */
char *completion_of(sqlite3 *db, const char *typed, char **choices);
