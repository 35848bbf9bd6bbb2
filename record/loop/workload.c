#include "record/loop/workload.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/memory.h"

enum { KILLED_BY = 128, PATIENCE_MS = 2000, STALL_MS = 5000 };

int workload_init(struct workload *workload, char **command, struct error *err)
{
	struct sigaction hangup = { 0 };
	sigset_t signals;

	workload->command = command;
	getrlimit(RLIMIT_NOFILE, &workload->file_limit);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ workload->file_limit.rlim_max, workload->file_limit.rlim_max });

	/* If our parent left it ignored, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	workload->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (workload->signal_fd < 0)
		return fail_errno(err, "cannot watch for signals");

	/* These two become errors of write(). */
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &workload->signal_mask);
	return 0;
}

static void __attribute__((noreturn)) run_command(const struct workload *workload, int gate)
{
	char go;

	if (read(gate, &go, 1) == 1) {
		setrlimit(RLIMIT_NOFILE, &workload->file_limit);
		sigprocmask(SIG_SETMASK, &workload->signal_mask, NULL);
		execvp(workload->command[0], workload->command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

int workload_fork(struct workload *workload, struct error *err)
{
	int ends[2];

	if (!workload->command)
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "cannot start '%s'", workload->command[0]);

	AUTO_CLOSE int child_end = ends[1];
	pid_t pid = fork();

	workload->gate = ends[0];
	if (pid < 0)
		return fail_errno(err, "cannot start '%s'", workload->command[0]);
	if (pid == 0) {
		close(workload->gate);
		run_command(workload, child_end);
	}
	workload->pid = pid;
	return 0;
}

int workload_watch(struct workload *workload, const pid_list *pids, int epoll_fd, struct error *err)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, workload->signal_fd, &readable) < 0)
		return fail_errno(err, "cannot watch for signals");
	for (size_t i = 0; i < pids->len; i++) {
		int fd = syscall(SYS_pidfd_open, pids->items[i], 0);

		if (fd >= 0)
			vector_add(&workload->watched, fd);
		if (fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &readable) < 0)
			return fail_errno(err, "cannot watch process %d", pids->items[i]);
		workload->had_watched = true;
	}
	return 0;
}

int workload_start(struct workload *workload, struct error *err)
{
	AUTO_CLOSE int gate = TAKE_FD(workload->gate);
	int code = 0;

	if (!workload->command)
		return 0;
	/* The socket closes when the exec succeeds. */
	if (send(gate, "", 1, MSG_NOSIGNAL) == 1 && read(gate, &code, sizeof(code)) == 0)
		return 0;
	errno = code ?: errno;
	return fail_errno(err, "cannot run '%s'", workload->command[0]);
}

/* Returns whether one of them asked us to stop. */
static bool take_signals(struct workload *workload)
{
	struct signalfd_siginfo info;
	bool stop = false;
	int status;

	while (read(workload->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGCHLD) {
			stop = true;
			workload->stop_signal = info.ssi_signo;
			workload->stop_reached_command =
				info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
		} else if (workload->pid && waitpid(workload->pid, &status, WNOHANG) > 0) {
			workload->pid = 0;
			workload->status = WIFEXITED(status) ? WEXITSTATUS(status) :
							       KILLED_BY + WTERMSIG(status);
		}
	}
	return stop;
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

bool workload_is_over(struct workload *workload)
{
	size_t running = 0;

	take_signals(workload);
	vector_for_each(fd, &workload->watched) {
		if (is_readable(*fd, 0))
			close(*fd);
		else
			workload->watched.items[running++] = *fd;
	}
	workload->watched.len = running;
	return workload->stop_signal || (workload->command && !workload->pid) ||
	       (workload->had_watched && !running);
}

bool workload_await_room(struct workload *workload, int fd)
{
	struct pollfd watched[] = { { .fd = fd, .events = POLLOUT },
				    { .fd = workload->signal_fd, .events = POLLIN } };

	for (;;) {
		bool was_asked = workload->stop_signal;

		if (poll(watched, ARRAY_SIZE(watched), was_asked ? STALL_MS : -1) == 0)
			return false;
		if (watched[0].revents)
			return true;
		if (take_signals(workload) && was_asked)
			return false;
	}
}

int workload_finish(struct workload *workload)
{
	take_signals(workload);
	if (!workload->pid)
		return workload->status;

	bool stopped_by_us = !workload->stop_signal;

	if (!workload->stop_reached_command)
		kill(workload->pid, workload->stop_signal ?: SIGTERM);
	for (int timeout_ms = PATIENCE_MS; workload->pid;) {
		if (!is_readable(workload->signal_fd, timeout_ms)) {
			notice("waiting for '%s' to end; interrupt cgrec to leave it running",
			       workload->command[0]);
			timeout_ms = -1;
		} else if (take_signals(workload) && timeout_ms < 0 && workload->pid) {
			workload->pid = 0;
			return KILLED_BY + workload->stop_signal;
		}
	}
	/* A command that --duration cuts short has not failed. */
	return stopped_by_us && workload->status == KILLED_BY + SIGTERM ? 0 : workload->status;
}

void workload_close(struct workload *workload)
{
	if (workload->pid && workload->gate >= 0)
		kill(workload->pid, SIGKILL);
	if (workload->pid)
		workload_finish(workload);
	vector_for_each(fd, &workload->watched)
		close(*fd);
	vector_release(&workload->watched);
	auto_close(&workload->gate);
	auto_close(&workload->signal_fd);
}
