#include "record/collect/child.h"

#include <poll.h>

#include "record/collect/kernel_files.h"
#include "record/collect/names.h"
#include "record/collect/watch.h"

/* One container's large files may hold back the end of a round, or of a file, for this long. */
#define MAX_DELAY_NS (2 * NSEC_PER_SEC)

struct child {
	struct outlet outlet;
	struct keeper *keeper; /* NULL with --no-keep-files */
	struct kernel_files kernel_files;
	struct names *names;
	struct watch *watch;
	uint64_t round_ns, settled_ns; /* the last round that was served, and that was answered */
	uint64_t told_ns; /* as in the last REQUEST_END_OF_ROUND */
	pid_t sampled_pid; /* whose addresses are coming */
};

static void send_replies(struct child *child)
{
	struct outlet *outlet = &child->outlet;

	diagnostics_for_each(diagnostic, &outlet->diagnostics) {
		byte_vector pairs = { 0 };

		note_add_diagnostic(&pairs, diagnostic);
		channel_add_note(outlet->channel, NOTE_DIAGNOSTIC, &pairs);
	}
	diagnostics_clear(&outlet->diagnostics);
	guard_leave(outlet->guard);
	channel_write(outlet->channel);
}

static void reply(struct child *child, enum reply type, uint64_t number)
{
	send_replies(child);
	channel_add(child->outlet.channel, type, 0, &number, sizeof(number));
	send_replies(child);
}

static void settle(struct child *child)
{
	if (EXCHANGE(child->settled_ns, child->round_ns) == child->round_ns)
		return;
	watch_settle(child->watch);
	reply(child, REPLY_SETTLED, child->told_ns);
}

static void end_file(struct child *child, bool is_last)
{
	uint64_t deadline_ns = is_last ? UINT64_MAX : clock_ns(CLOCK_MONOTONIC) + MAX_DELAY_NS;

	watch_look_at_all(child->watch, is_last);
	while (clock_ns(CLOCK_MONOTONIC) < deadline_ns && watch_work(child->watch))
		continue;
	watch_end_file(child->watch);
	settle(child);
}

static void begin_file(struct child *child, struct cursor *body)
{
	const void *bytes = cursor_bytes(body, sizeof(struct file_request), "the request");
	struct file_request file;

	memcpy(&file, bytes, sizeof(file));
	end_file(child, false);
	names_begin_file(child->names);
	reply(child, REPLY_NEW_FILE, file.number);
	watch_begin_file(child->watch, file.start_ns);
	if (child->keeper)
		keeper_begin_file(child->keeper, &file.place);
}

static void take_addresses(struct child *child, struct cursor *body)
{
	while (cursor_left(body)) {
		uint64_t word = cursor_u64(body, "an address");

		if (word & PID_MARK)
			child->sampled_pid = (pid_t)word;
		else
			watch_address(child->watch, child->sampled_pid, word);
	}
}

static uint64_t time_of(struct cursor body)
{
	size_t from_end = sizeof(struct record_trailer) - offsetof(struct record_trailer, time_ns);

	cursor_bytes(&body, cursor_left(&body) - from_end, "the record");
	return cursor_u64(&body, "the time");
}

static void take_record(struct child *child, struct message *record)
{
	uint16_t misc = record->header.misc;
	uint64_t time_ns = time_of(record->body);

	if (record->header.type == PERF_RECORD_MMAP2) {
		struct mmap_record mapping =
			mmap_record_parse(PERF_RECORD_MMAP2, misc, &record->body);

		watch_mapped(child->watch, &mapping, time_ns);
	} else if (record->header.type == PERF_RECORD_COMM) {
		watch_executed(child->watch, comm_record_parse(&record->body).pid, time_ns);
	} else {
		struct task_record task = task_record_parse(&record->body);

		if (misc & PERF_RECORD_MISC_FORK_EXEC)
			watch_described(child->watch, &task, time_ns);
		else
			watch_forked(child->watch, &task, time_ns);
	}
}

static void serve(struct child *child, struct message *request)
{
	struct cursor *body = &request->body;
	pid_t pid;

	switch (request->header.type) {
	case REQUEST_SAMPLED:
		pid = cursor_u64(body, "the pid");
		watch_sampled(child->watch, pid, cursor_u64(body, "the cgroup id"));
		break;
	case REQUEST_ADDRESSES:
		take_addresses(child, body);
		break;
	case REQUEST_CGROUP:
		names_add_cgroup(child->names, cursor_string(body, "the path"));
		break;
	case REQUEST_END_OF_ROUND:
		child->round_ns = cursor_u64(body, "the time");
		child->told_ns = cursor_u64(body, "the samples' time");
		watch_end_round(child->watch, child->round_ns);
		guard_leave(child->outlet.guard);
		names_look_up(child->names);
		break;
	case REQUEST_NEW_FILE:
		begin_file(child, body);
		break;
	default:
		take_record(child, request);
	}
}

/* Does a little of the work that can wait. False if there was none. */
static bool work(struct child *child)
{
	bool is_busy = watch_work(child->watch);

	if (!is_busy || child->round_ns > child->settled_ns + MAX_DELAY_NS)
		settle(child);
	guard_leave(child->outlet.guard);
	return is_busy || kernel_files_work(&child->kernel_files, &child->outlet.diagnostics);
}

/* Copying can wait, since its source is open; a process that has just started may not. */
static bool serve_until_finish(struct child *child)
{
	struct channel *channel = child->outlet.channel;
	struct pollfd requests = { .fd = channel->in_fd, .events = POLLIN };
	struct message request;

	for (;;) {
		while (work(child) && poll(&requests, 1, 0) == 0)
			continue;
		send_replies(child);
		if (channel_read(channel) <= 0)
			return false;
		while (channel_next(channel, &request)) {
			if (request.header.type == REQUEST_FINISH)
				return true;
			serve(child, &request);
		}
	}
}

void child_run(const struct session *session, int host_fd, struct channel *channel,
	       struct guard *guard)
{
	const struct options *options = session->options;
	struct child child = { .outlet = { channel, NO_DIAGNOSTICS, guard } };

	if (!options->no_keep_files) {
		child.keeper = keeper_new(options->keep_files_bytes);
		kernel_files_init(&child.kernel_files, child.keeper);
	}
	child.names = names_new(host_fd, channel, &child.outlet.diagnostics);
	child.watch =
		watch_new(session->hierarchy, child.keeper, &child.outlet, options->interval_ns);
	if (!serve_until_finish(&child))
		return;
	names_finish(child.names);
	end_file(&child, true);
	while (work(&child))
		continue;
	reply(&child, REPLY_FINISHED, 0);
}
