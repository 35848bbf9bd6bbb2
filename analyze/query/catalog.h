/* The reports that are built in: the files of schema/reports/, which open with their own manual. */
#pragma once

#include "base/error.h"

/* The SQL of the report of that name, or else of the user's file. The caller frees it. */
char *catalog_read(const char *name, struct error *err);

bool catalog_has(const char *name);

/* Prints each report's name and first line. */
void catalog_list(void);

/* Prints the comment that opens a report. */
void catalog_describe(const char *sql);
