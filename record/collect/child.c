#include "record/collect/child.h"

#include <poll.h>

#include "record/collect/keeper.h"
#include "record/collect/names.h"
#include "record/collect/watch.h"

struct child {
	struct channel *channel;
	struct diagnostics diagnostics;
	struct keeper *keeper; /* NULL with --no-keep-files */
	struct names *names;
	struct watch *watch;
};

static void send_replies(struct child *child)
{
	diagnostics_for_each(diagnostic, &child->diagnostics) {
		byte_vector pairs = { 0 };

		note_add_diagnostic(&pairs, diagnostic);
		channel_add_note(child->channel, NOTE_DIAGNOSTIC, &pairs);
	}
	diagnostics_clear(&child->diagnostics);
	channel_write(child->channel);
}

static void serve(struct child *child, struct message *request)
{
	struct cursor *body = &request->body;

	switch (request->header.type) {
	case PERF_RECORD_MMAP2: {
		struct mmap_record mapping =
			mmap_record_parse(PERF_RECORD_MMAP2, request->header.misc, body);

		watch_mapped(child->watch, &mapping);
		break;
	}
	case PERF_RECORD_FORK: {
		struct task_record task = task_record_parse(body);

		if (request->header.misc & PERF_RECORD_MISC_FORK_EXEC)
			watch_described(child->watch, task.pid, task.parent_pid);
		else
			watch_forked(child->watch, task.pid, task.parent_pid);
		break;
	}
	case PERF_RECORD_COMM:
		watch_executed(child->watch, comm_record_parse(body).pid);
		break;
	case REQUEST_SAMPLED: {
		pid_t pid = cursor_u64(body, "the pid");

		watch_sampled(child->watch, pid, cursor_u64(body, "the cgroup id"));
		break;
	}
	case REQUEST_CGROUP:
		names_add_cgroup(child->names, cursor_string(body, "the path"));
		break;
	case REQUEST_END_OF_ROUND:
		watch_end_round(child->watch, cursor_u64(body, "the time"));
		names_look_up(child->names);
		break;
	case REQUEST_NEW_FILE:
		watch_begin_file(child->watch);
		names_begin_file(child->names);
		if (child->keeper)
			keeper_recount(child->keeper);
		break;
	}
}

/* Copying can wait, since its source is open; a process that has just started may not. */
static bool serve_until_finish(struct child *child)
{
	struct pollfd requests = { .fd = child->channel->in_fd, .events = POLLIN };
	struct message request;

	for (;;) {
		while (child->keeper && poll(&requests, 1, 0) == 0 && keeper_work(child->keeper))
			continue;
		send_replies(child);
		if (channel_read(child->channel) <= 0)
			return false;
		while (channel_next(child->channel, &request)) {
			if (request.header.type == REQUEST_FINISH)
				return true;
			serve(child, &request);
		}
	}
}

static void say_busy(struct child *child)
{
	channel_add(child->channel, REPLY_BUSY, 0, NULL, 0);
	send_replies(child);
}

static void finish(struct child *child)
{
	say_busy(child);
	names_finish(child->names);
	say_busy(child);
	watch_finish(child->watch);
	do
		say_busy(child);
	while (child->keeper && keeper_work(child->keeper));
	channel_add(child->channel, REPLY_FINISHED, 0, NULL, 0);
	channel_write(child->channel);
}

void child_run(const struct session *session, int host_fd, struct channel *channel)
{
	struct child child = { .channel = channel, .diagnostics = NO_DIAGNOSTICS };

	if (!session->options->no_keep_files) {
		child.keeper = keeper_new(session->options->keep_files_bytes, &child.diagnostics);
		keeper_add_kernel(child.keeper);
	}
	child.names = names_new(host_fd, channel, &child.diagnostics);
	child.watch = watch_new(session->hierarchy, child.keeper, channel, &child.diagnostics);
	if (serve_until_finish(&child))
		finish(&child);
}
