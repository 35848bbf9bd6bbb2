/* The database that a command reads when -d names none. */
#pragma once

#include "analyze/commands/command.h"

#define FOLLOWED_DATABASE "/var/lib/cgrec/perf.db"
#define DATABASE_TO_READ_OPTION       \
	OPTION('d', "database", "DB", \
	       "Default: " DEFAULT_DATABASE " or, if there is none, " FOLLOWED_DATABASE ".")

/* perf.db or, where there is none, the follower's database. A notice names the latter. */
const char *database_to_read(void);

/* The one of those two that a follower writes, or NULL. */
const char *followed_database(void);
