/* SQL that a user wrote, before SQLite sees it. Nothing here parses it: that is SQLite's job. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The text of a file, or of standard input for "-". The caller frees it. */
char *sql_text_read(const char *path, struct error *err);

/* Past any blanks, comments and empty statements. */
const char *sql_text_start(const char *sql);

/* Whether the first statement begins with this keyword. */
bool sql_text_begins_with(const char *sql, const char *keyword);
