/* The recorder's end: it passes on what the rings say, and writes the notes that come back. */
#include "record/collect/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "perfdata/sideband.h"
#include "record/collect/channel.h"
#include "record/collect/child.h"

enum {
	PIPE_SIZE = 1 << 20, /* the most that needs no privilege */
	MAX_BACKLOG = 32 << 20,
	/* At the end, the collector gets this long between signs of life, and this long in all. */
	MAX_SILENCE_MS = 5000,
	MAX_FINISH_SECONDS = 60,
};

struct collector {
	struct addon addon;
	struct session *session;
	pid_t pid; /* 0 once the child has ended */
	const char *failure; /* how, if it was not done */
	struct channel channel;
	int spare_read_fd; /* held so that writing to a dead child raises no SIGPIPE */
};

static struct collector *collector_of(struct addon *addon)
{
	return container_of(addon, struct collector, addon);
}

static void report_failure(struct collector *collector)
{
	if (collector->failure)
		diagnose(&collector->session->diagnostics, "collector_failed", AFFECTS_ALL, 1,
			 "the process that saves container names, executables and JIT maps %s; "
			 "all samples are there, but some may lack names",
			 collector->failure);
}

static void end_child(struct collector *collector, const char *failure)
{
	pid_t pid = EXCHANGE(collector->pid, 0);

	kill(pid, SIGKILL);
	/* One that hangs in a file system may not even die. */
	waitpid(pid, NULL, failure ? WNOHANG : 0);
	collector->failure = failure;
	report_failure(collector);
}

static void request(struct collector *collector, uint32_t type, uint16_t misc, const void *body,
		    size_t size)
{
	if (!collector->pid)
		return;
	if (collector->channel.out.len > MAX_BACKLOG ||
	    !channel_add(&collector->channel, type, misc, body, size))
		diagnose(
			&collector->session->diagnostics, "collector_behind", AFFECTS_ALL, 1,
			"the process that saves container names, executables and JIT maps could not "
			"keep up; all samples are there, but some may lack names");
}

static void take_reply(struct collector *collector, const struct message *reply)
{
	struct session *session = collector->session;
	struct note note = { .body = reply->body };

	if (reply->header.type == REPLY_FINISHED)
		end_child(collector, NULL);
	else if (reply->header.type == NOTE_DIAGNOSTIC)
		diagnose(&session->diagnostics, note_text(&note, "name"),
			 note_text(&note, "affects"), note_number(&note, "count"), "%s",
			 note_text(&note, "detail"));
	else if (reply->header.type != REPLY_BUSY)
		writer_note(session->writer, reply->header.type, clock_ns(CLOCK_MONOTONIC),
			    note.body.next, cursor_left(&note.body));
}

static void exchange(struct collector *collector)
{
	struct message reply;

	channel_write(&collector->channel);
	if (channel_read(&collector->channel) == 0)
		end_child(collector, "died");
	while (collector->pid && channel_next(&collector->channel, &reply))
		take_reply(collector, &reply);
}

static void collector_begin_file(struct addon *addon, uint64_t start_ns)
{
	struct collector *collector = collector_of(addon);

	(void)start_ns;
	report_failure(collector);
	if (collector->pid)
		channel_add(&collector->channel, REQUEST_NEW_FILE, 0, NULL, 0);
}

static void collector_record(struct addon *addon, const struct perf_event_header *record)
{
	struct cursor body = record_body(record);
	size_t size = cursor_left(&body);
	bool matters =
		record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA);

	if (record->type == PERF_RECORD_COMM)
		matters = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (record->type == PERF_RECORD_FORK) {
		struct task_record task = task_record_parse(&body);

		matters = task.pid == task.tid;
	}
	if (matters)
		request(collector_of(addon), record->type, record->misc, record + 1, size);
}

static void collector_cgroup(struct addon *addon, uint64_t id, const char *path)
{
	(void)id;
	request(collector_of(addon), REQUEST_CGROUP, 0, path, strlen(path) + 1);
}

static void collector_sampled(struct addon *addon, pid_t pid, uint64_t cgroup_id)
{
	struct sampled_request sampled = { pid, cgroup_id };

	request(collector_of(addon), REQUEST_SAMPLED, 0, &sampled, sizeof(sampled));
}

static void collector_drained(struct addon *addon)
{
	struct collector *collector = collector_of(addon);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	request(collector, REQUEST_END_OF_ROUND, 0, &now_ns, sizeof(now_ns));
	if (collector->pid)
		exchange(collector);
}

static void collector_finish(struct addon *addon)
{
	struct collector *collector = collector_of(addon);
	struct channel *channel = &collector->channel;
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_FINISH_SECONDS * NSEC_PER_SEC;

	channel_add(channel, REQUEST_FINISH, 0, NULL, 0);
	while (collector->pid) {
		struct pollfd fds[] = {
			{ .fd = channel->in_fd, .events = POLLIN },
			{ .fd = channel->out.len ? channel->out_fd : -1, .events = POLLOUT },
		};

		if (!poll(fds, ARRAY_SIZE(fds), MAX_SILENCE_MS) ||
		    clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			end_child(collector, "did not finish in time");
		else
			exchange(collector);
	}
}

static void collector_free(struct addon *addon)
{
	struct collector *collector = collector_of(addon);

	if (collector->pid)
		kill(collector->pid, SIGKILL);
	channel_close(&collector->channel);
	close(collector->spare_read_fd);
	free(collector);
}

static const struct addon_ops collector_ops = {
	.begin_file = collector_begin_file,
	.record = collector_record,
	.cgroup = collector_cgroup,
	.sampled = collector_sampled,
	.drained = collector_drained,
	.finish = collector_finish,
	.free = collector_free,
};

/* A terminal or service manager signals us both; the child stays for the recorder's last words. */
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

static int start_child(struct collector *collector, int host_fd, int output_fd)
{
	int requests[2] = { -1, -1 }, replies[2] = { -1, -1 };
	bool piped = pipe2(requests, O_CLOEXEC) == 0 && pipe2(replies, O_CLOEXEC) == 0;
	AUTO_CLOSE int childs_end = replies[1];
	pid_t parent = getpid(), pid = piped ? fork() : -1;

	collector->channel = (struct channel){ .in_fd = replies[0], .out_fd = requests[1] };
	collector->spare_read_fd = requests[0];
	if (pid < 0)
		return -1;
	if (pid == 0) {
		tie_to_parent(parent);
		close(output_fd);
		channel_close(&collector->channel);
		child_run(collector->session, host_fd,
			  &(struct channel){ .in_fd = requests[0], .out_fd = childs_end });
		_exit(EXIT_SUCCESS);
	}
	collector->pid = pid;
	fcntl(requests[1], F_SETPIPE_SZ, PIPE_SIZE);
	fcntl(requests[1], F_SETFL, O_NONBLOCK);
	fcntl(replies[0], F_SETPIPE_SZ, PIPE_SIZE);
	fcntl(replies[0], F_SETFL, O_NONBLOCK);
	return 0;
}

int collector_join(struct session *session, int output_fd, struct error *err)
{
	const char *host_root = session->options->host_root ?: "/";
	AUTO_CLOSE int host_fd = open(host_root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (host_fd < 0)
		return fail(err,
			    "--host-root %s: %m; give the directory where the host's / is mounted",
			    host_root);

	struct collector *collector = NEW(struct collector);

	collector->addon.ops = &collector_ops;
	collector->session = session;
	if (start_child(collector, host_fd, output_fd) < 0)
		collector->failure = "could not be started";
	session_add_addon(session, &collector->addon);
	return 0;
}
