/*
 * What a recording lasts for: a command, the processes of -p, or until a signal.
 *
 * The command is forked early, so that events can be opened on it and so that it inherits nothing
 * of what cgrec does to itself. It is held until the recording has started.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"
#include "record/session/options.h"

struct workload {
	char **command; /* or NULL */
	pid_t pid; /* of the command, until it is reaped */
	int gate; /* a socket to the held command */
	int status; /* as a shell would report it */

	VECTOR(int) watched; /* a pidfd for each process of -p that still runs */
	bool had_watched;

	int signal_fd;
	int stop_signal; /* the one that asked us to stop, or 0 */
	bool stop_reached_command; /* a terminal sends it to both of us */

	/* As we found them, for the command. */
	sigset_t signal_mask;
	struct rlimit file_limit;
};

#define NO_WORKLOAD ((struct workload){ .gate = -1, .signal_fd = -1 })

/* Takes over the signals and raises the descriptor limit. Children inherit the blocked signals. */
int workload_init(struct workload *workload, char **command, struct error *err);
/* Also ends a command that is still there. */
void workload_close(struct workload *workload);

int workload_fork(struct workload *workload, struct error *err);
/* Makes the epoll set wake up for signals, and for the end of these processes. */
int workload_watch(struct workload *workload, const pid_list *pids, int epoll_fd,
		   struct error *err);
/* Returns once the command has been executed. */
int workload_start(struct workload *workload, struct error *err);

/* Whether the recording should end. It never waits. */
bool workload_is_over(struct workload *workload);
/*
 * Waits until the descriptor can be written. Once a signal has asked us to stop, it gives up and
 * returns false after a few seconds, or at the next signal.
 */
bool workload_await_room(struct workload *workload, int fd);
/* Asks the command to end if it has not, waits for it, and returns cgrec's exit status. */
int workload_finish(struct workload *workload);
