#include "record/collect/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/sandbox.h"
#include "record/collect/child.h"

#define STALL_NS (2 * NSEC_PER_SEC)

enum {
	PIPE_SIZE = 1 << 20, /* the most that needs no privilege */
	MIN_SILENT_CHECKS = 10, /* the silence may be our own, if we were stopped */
};

void worker_init(struct worker *worker)
{
	*worker = (struct worker){ .guard = guard_new(), .priority = getpriority(PRIO_PROCESS, 0) };
}

/* One that hangs in a file system may not even die. */
static void reap(struct worker *worker)
{
	size_t len = 0;

	vector_for_each(pid, &worker->killed)
		if (waitpid(*pid, NULL, WNOHANG) == 0)
			worker->killed.items[len++] = *pid;
	worker->killed.len = len;
}

void worker_release(struct worker *worker)
{
	worker_stop(worker, false);
	reap(worker);
	vector_release(&worker->killed);
	guard_free(worker->guard);
}

/* A terminal or service manager signals us both; the child stays for the last requests. */
static void tie_to_parent(pid_t parent)
{
	static const int ignored[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	prctl(PR_SET_NAME, "cgrec-collect");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
}

/* A child that hangs must hold no event, no output and no pipe that someone reads. */
static void drop_descriptors(const struct session *session, struct channel *channel, int host_fd)
{
	const int kept[] = { channel->in_fd, channel->out_fd, host_fd,
			     session->hierarchy ? session->hierarchy->fd : -1 };

	close_other_descriptors(kept, ARRAY_SIZE(kept));
	for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
}

int worker_start(struct worker *worker, const struct session *session, int host_fd)
{
	int requests[2] = { -1, -1 }, replies[2] = { -1, -1 };
	bool piped = pipe2(requests, O_CLOEXEC) == 0 && pipe2(replies, O_CLOEXEC) == 0;
	AUTO_CLOSE int request_reader = requests[0], request_writer = requests[1];
	AUTO_CLOSE int reply_reader = replies[0], reply_writer = replies[1];
	pid_t parent = getpid(), pid = piped ? fork() : -1;

	worker->started_ns = worker->alive_ns = clock_ns(CLOCK_MONOTONIC);
	if (pid < 0)
		return -1;
	if (pid == 0) {
		struct channel channel = { .in_fd = request_reader, .out_fd = reply_writer };

		tie_to_parent(parent);
		setpriority(PRIO_PROCESS, 0, worker->priority);
		drop_descriptors(session, &channel, host_fd);
		child_run(session, host_fd, &channel, worker->guard);
		_exit(EXIT_SUCCESS);
	}
	fcntl(request_writer, F_SETPIPE_SZ, PIPE_SIZE);
	fcntl(request_writer, F_SETFL, O_NONBLOCK);
	fcntl(reply_reader, F_SETPIPE_SZ, PIPE_SIZE);
	fcntl(reply_reader, F_SETFL, O_NONBLOCK);
	worker->pid = pid;
	worker->channel = (struct channel){ .in_fd = TAKE_FD(reply_reader),
					    .out_fd = TAKE_FD(request_writer) };
	worker->spare_read_fd = TAKE_FD(request_reader);
	return 0;
}

void worker_stop(struct worker *worker, bool has_finished)
{
	pid_t pid = EXCHANGE(worker->pid, 0);

	if (!pid)
		return;
	kill(pid, SIGKILL);
	channel_close(&worker->channel);
	close(worker->spare_read_fd);
	vector_add(&worker->killed, pid);
	if (!has_finished)
		guard_blame(worker->guard);
}

static bool waits_for_cpu(pid_t pid)
{
	struct procfs_thread thread;

	return procfs_read_thread(pid, pid, &thread) && thread.state == 'R';
}

bool worker_is_stalled(struct worker *worker, bool has_answered)
{
	uint64_t pulse = guard_pulse(worker->guard), now_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_silent = EXCHANGE(worker->pulse, pulse) == pulse && !has_answered;

	reap(worker);
	if (is_silent && (++worker->nr_silent_checks < MIN_SILENT_CHECKS ||
			  now_ns < worker->alive_ns + STALL_NS))
		return false;
	if (is_silent && !waits_for_cpu(worker->pid))
		return true;
	worker->alive_ns = now_ns;
	worker->nr_silent_checks = 0;
	return false;
}
