/*
 * The servers in DEBUGINFOD_URLS. Their client brings some thirty libraries with it, so it is
 * loaded by the first request, and never where that variable is not set.
 */
#pragma once

#include "perfdata/format.h"

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUGINFO };

struct debuginfod;

/* NULL if there are no servers, which the other functions accept. */
struct debuginfod *debuginfod_new(void);
void debuginfod_free(struct debuginfod *servers);

/* The path of the download, which the caller checks and frees, or NULL. */
char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_file which,
		       const struct build_id *id);

/* Why the servers are asked no more, and the remedy; or NULL. */
const char *debuginfod_failure(const struct debuginfod *servers);
