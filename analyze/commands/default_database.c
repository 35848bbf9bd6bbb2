#include "analyze/commands/default_database.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/store/change.h"

const char *database_to_read(void)
{
	struct stat database, recording;

	if (stat(DEFAULT_DATABASE, &database) == 0) {
		if (stat("perf.data", &recording) == 0 && recording.st_mtime > database.st_mtime)
			notice("perf.data is newer than " DEFAULT_DATABASE
			       "; run 'cganalyze load' to report on it");
		return DEFAULT_DATABASE;
	}
	/* The follower's folder may be closed to us. Opening the database then says what to do. */
	if (access(FOLLOWED_DATABASE, F_OK) != 0 && errno != EACCES)
		return DEFAULT_DATABASE;

	bool is_stale = !access(FOLLOWED_DATABASE, R_OK) && !change_has_follower(FOLLOWED_DATABASE);

	notice("reading " FOLLOWED_DATABASE ", since there is no " DEFAULT_DATABASE " here%s",
	       is_stale ? "; its follower is not running" : "");
	return FOLLOWED_DATABASE;
}

const char *followed_database(void)
{
	if (change_has_follower(DEFAULT_DATABASE))
		return DEFAULT_DATABASE;
	return change_has_follower(FOLLOWED_DATABASE) ? FOLLOWED_DATABASE : NULL;
}
