#include "analyze/commands/top/feed.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>

#include "analyze/commands/top/child.h"
#include "base/file.h"
#include "base/text.h"

/* The one that was installed with us, or else the one in PATH. */
static char *find_recorder(void)
{
	AUTO_FREE char *self = realpath(THIS_PROGRAM, NULL);
	AUTO_FREE char *beside = xasprintf("%s/cgrec", self ? dirname(self) : "");

	return access(beside, X_OK) == 0 ? TAKE(beside) : xstrdup("cgrec");
}

static int start_programs(struct feed *feed, const char *cgroups, struct error *err)
{
	AUTO_FREE char *recorder = find_recorder();
	/* -a would be the same as no -G. */
	const char *record[] = { "cgrec", "--why",	"-F",
				 "99",	  "--interval", "500ms",
				 "-o",	  "-",		cgroups ? "-G" : NULL,
				 cgroups, NULL };
	const char *follow[] = { "cganalyze",  "follow", "-",		"-d", feed->database,
				 "--keep-age", "1h",	 "--keep-size", "1G", NULL };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot make a pipe");

	AUTO_CLOSE int from_recorder = ends[0];
	AUTO_CLOSE int to_follower = ends[1];

	feed->recorder = child_start(recorder, record,
				     (struct child_streams){ -1, to_follower, feed->log_fd }, err);
	feed->follower = child_start(
		THIS_PROGRAM, follow,
		(struct child_streams){ from_recorder, feed->log_fd, feed->log_fd }, err);
	return feed->recorder < 0 || feed->follower < 0 ? -1 : 0;
}

struct feed *feed_start(const char *cgroups, struct error *err)
{
	AUTO(feed_free) struct feed *feed = NEW(struct feed);
	const char *parent = getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *folder = xasprintf("%s/cganalyze-top.XXXXXX", parent);

	feed->log_fd = memfd_create("messages", MFD_CLOEXEC);
	if (feed->log_fd < 0 || fcntl(feed->log_fd, F_SETFL, O_APPEND) < 0 || !mkdtemp(folder)) {
		fail_errno(err, "cannot make a folder in %s; set TMPDIR to another place", parent);
		return NULL;
	}
	feed->folder = TAKE(folder);
	feed->database = xasprintf("%s/perf.db", feed->folder);
	/* The executables that cgrec keeps go there too, so nothing stays behind. */
	setenv("PERF_BUILDID_DIR", feed->folder, false);
	return start_programs(feed, cgroups, err) < 0 ? NULL : TAKE(feed);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	child_stop(&feed->recorder, SIGTERM);
	child_stop(&feed->follower, SIGKILL);
	if (feed->folder)
		nftw(feed->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	auto_close(&feed->log_fd);
	free(feed->folder);
	free(feed->database);
	free(feed);
}

int feed_check(struct feed *feed, struct error *err)
{
	if (child_runs(&feed->recorder) && child_runs(&feed->follower))
		return 0;

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", feed->log_fd);
	AUTO_FREE char *log = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);

	fail(err, "the recording has ended");
	for (char *rest = log, *line; rest && (line = text_next_item(&rest, "\n"));)
		fail(err, "%s; %s", err->message, line);
	return -1;
}
