#include "analyze/commands/top/detail.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>

#include "analyze/commands/top/child.h"
#include "base/clock.h"
#include "base/file.h"

static const char *const reports[NR_DETAILS] = { "symbols", "why" };

void detail_release(struct detail *detail)
{
	for (int i = 0; i < NR_DETAILS; i++) {
		if (detail->pids[i] > 0)
			close(detail->fds[i]);
		child_stop(&detail->pids[i], SIGKILL);
		free(TAKE(detail->texts[i]));
	}
}

static char *time_option_of(const char *flag, int64_t ns, bool has_wall_clock)
{
	time_t seconds = ns / (int64_t)NSEC_PER_SEC;
	char date[32];

	if (!has_wall_clock)
		return xasprintf("%s=%.9f", flag, ns / 1e9);
	strftime(date, sizeof(date), "%FT%T", gmtime(&seconds));
	return xasprintf("%s=%s.%09" PRId64 "Z", flag, date, ns % (int64_t)NSEC_PER_SEC);
}

int detail_request(struct detail *detail, const struct detail_query *query, struct error *err)
{
	AUTO_FREE char *from =
		time_option_of("--from", query->window.start_ns, query->has_wall_clock);
	AUTO_FREE char *to = time_option_of("--to", query->window.end_ns, query->has_wall_clock);
	AUTO_FREE char *limit = xasprintf("%d", query->rows);
	AUTO_FREE char *columns = xasprintf("%d", query->columns);

	for (int i = 0; i < NR_DETAILS; i++) {
		const char *argv[] = {
			"cganalyze",   "report", reports[i], "-d",	query->database, "--cgroup",
			query->cgroup, from,	 to,	     "--limit", limit,		 NULL
		};

		if (detail->pids[i] > 0)
			continue;

		AUTO_CLOSE int fd = memfd_create(reports[i], MFD_CLOEXEC);

		if (fd < 0)
			return fail_errno(err, "cannot make a file in memory");
		/* Only for the child: ncurses would take it for the terminal's size. */
		setenv("COLUMNS", columns, true);
		detail->pids[i] =
			child_start(THIS_PROGRAM, argv, (struct child_streams){ -1, fd, fd }, err);
		unsetenv("COLUMNS");
		if (detail->pids[i] < 0)
			return -1;
		detail->fds[i] = TAKE_FD(fd);
	}
	return 0;
}

bool detail_collect(struct detail *detail)
{
	bool is_busy = false;

	for (int i = 0; i < NR_DETAILS; i++) {
		if (detail->pids[i] <= 0)
			continue;
		if (child_runs(&detail->pids[i])) {
			is_busy = true;
			continue;
		}

		AUTO_CLOSE int fd = detail->fds[i];

		lseek(fd, 0, SEEK_SET);
		free(EXCHANGE(detail->texts[i], file_read_fd(fd, MAX_KERNEL_FILE, NULL)));
	}
	return is_busy;
}
