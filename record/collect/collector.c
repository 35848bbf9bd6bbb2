/* The recorder's end: it passes on what the rings say, and writes the notes that come back. */
#include "record/collect/collector.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>

#include "record/collect/addresses.h"
#include "record/collect/worker.h"

#define PATIENCE_NS (5 * NSEC_PER_SEC)
#define RESTART_PAUSE_NS (NSEC_PER_SEC / 2)
#define MAX_FINISH_NS (60 * NSEC_PER_SEC)
#define THE_COLLECTOR "the process that saves container names, programs and JIT maps"

enum { MAX_BACKLOG = 32 << 20, MAX_READS = 4, FINISH_POLL_MS = 100 };

struct collector {
	struct addon addon;
	struct session *session;
	int host_fd;
	struct worker worker;
	struct addresses addresses;

	struct file_request file; /* the current one */
	byte_vector cgroups; /* its paths, each with its NUL, for a collector that starts anew */
	uint64_t reply_file; /* the number of the file that replies are for */
	uint64_t settled_ns; /* no more notes are awaited about the samples up to this time */
	bool lacks_processes; /* it has missed records, and is yet to be told of all processes */
	bool has_jit_names;
};

static struct collector *collector_of(struct addon *addon)
{
	return container_of(addon, struct collector, addon);
}

static void report_delay(struct collector *collector)
{
	diagnose(&collector->session->diagnostics, "collector_behind", AFFECTS_ALL, 1,
		 THE_COLLECTOR
		 " could not keep up; all samples are there, but some may lack names");
}

static void request(struct collector *collector, uint32_t type, uint16_t misc, const void *body,
		    size_t size)
{
	struct channel *channel = &collector->worker.channel;

	if (!collector->worker.pid ||
	    (channel->out.len < MAX_BACKLOG && channel_add(channel, type, misc, body, size)))
		return;
	collector->lacks_processes = true;
	session_describe_again(collector->session, FROM_MEMORY);
	report_delay(collector);
}

static void announce_file(struct collector *collector)
{
	addresses_forget_all(&collector->addresses);
	if (collector->worker.pid)
		channel_add(&collector->worker.channel, REQUEST_NEW_FILE, 0, &collector->file,
			    sizeof(collector->file));
}

static void report_failure(struct collector *collector, const char *failure)
{
	collector->lacks_processes = true;
	diagnose(&collector->session->diagnostics, "collector_failed", AFFECTS_ALL, 1,
		 THE_COLLECTOR " %s; all samples are there, but some may lack names", failure);
}

static void abandon(struct collector *collector, const char *failure)
{
	worker_stop(&collector->worker, false);
	report_failure(collector, failure);
}

static void restart(struct collector *collector)
{
	const byte_vector *cgroups = &collector->cgroups;

	if (worker_start(&collector->worker, collector->session, collector->host_fd) < 0) {
		report_failure(collector, "could not be started");
		return;
	}
	announce_file(collector);
	for (size_t at = 0, size; at < cgroups->len; at += size) {
		size = strlen(cgroups->items + at) + 1;
		request(collector, REQUEST_CGROUP, 0, cgroups->items + at, size);
	}
	session_describe_again(collector->session, FROM_MEMORY);
}

/* The JIT names that a file has may be stale for these samples, so its reader must not use them. */
static void note_gap(struct collector *collector, struct writer *writer, uint64_t end_ns)
{
	SCOPED(vector_release) byte_vector pairs = { 0 };

	if (!writer || !collector->has_jit_names || end_ns <= collector->settled_ns)
		return;
	note_add_number(&pairs, "start_ns", collector->settled_ns);
	note_add_number(&pairs, "end_ns", end_ns);
	writer_note(writer, NOTE_JIT_GAP, end_ns, pairs.items, pairs.len);
}

static void give_up_until(struct collector *collector, uint64_t end_ns)
{
	note_gap(collector, collector->session->closing_writer, end_ns);
	note_gap(collector, collector->session->writer, end_ns);
	collector->settled_ns = MAX(collector->settled_ns, end_ns);
}

static void take_note(struct collector *collector, const struct message *reply)
{
	struct session *session = collector->session;
	struct note note = { .body = reply->body };
	uint64_t age = collector->file.number - collector->reply_file;
	struct writer *writer = !age ? session->writer : age == 1 ? session->closing_writer : NULL;

	collector->has_jit_names |=
		reply->header.type == NOTE_JIT_CODE && note_text(&note, "lines");
	/* A diagnostic whose own file is closed goes into the current one. */
	if (reply->header.type == NOTE_DIAGNOSTIC && (!age || !writer))
		diagnose(&session->diagnostics, note_text(&note, "name"),
			 note_text(&note, "affects"), note_number(&note, "count"), "%s",
			 note_text(&note, "detail"));
	else if (writer)
		writer_note_compressed(writer, reply->header.type, clock_ns(CLOCK_MONOTONIC),
				       note.body.next, cursor_left(&note.body));
	else
		report_delay(collector);
}

static void take_reply(struct collector *collector, struct message *reply)
{
	struct cursor body = reply->body;
	uint64_t number = cursor_u64(&body, "a number");

	if (reply->header.type == REPLY_FINISHED)
		worker_stop(&collector->worker, true);
	else if (reply->header.type == REPLY_SETTLED)
		collector->settled_ns = MAX(collector->settled_ns, number);
	else if (reply->header.type == REPLY_NEW_FILE)
		collector->reply_file = number;
	else
		take_note(collector, reply);
}

static void exchange(struct collector *collector)
{
	struct worker *worker = &collector->worker;
	int nr_reads = 0;
	ssize_t got = -1;

	channel_write(&worker->channel);
	while (worker->pid && nr_reads < MAX_READS && (got = channel_read(&worker->channel)) > 0) {
		nr_reads++;
		for (struct message reply; worker->pid && channel_next(&worker->channel, &reply);)
			take_reply(collector, &reply);
	}
	if (got == 0)
		abandon(collector, "died");
	else if (worker->pid && worker_is_stalled(worker, nr_reads))
		abandon(collector, "hung, perhaps on a container's FUSE or NFS mount");
}

static void collector_begin_file(struct addon *addon, uint64_t start_ns)
{
	struct collector *collector = collector_of(addon);
	struct writer *writer = collector->session->writer;
	const uint64_t no_rows[] = { start_ns, sizeof(struct mapping_row) / sizeof(uint64_t) };

	/* This tells a reader to expect a note for each mapping. */
	writer_note(writer, NOTE_MAPPINGS, start_ns, no_rows, sizeof(no_rows));
	if (!collector->file.number++)
		collector->settled_ns = start_ns;
	collector->file.start_ns = start_ns;
	collector->file.place = recording_place_of(writer_fd(writer));
	collector->cgroups.len = 0;
	announce_file(collector);
}

static void collector_record(struct addon *addon, const struct perf_event_header *record)
{
	struct collector *collector = collector_of(addon);
	struct cursor body = record_body(record), start = body;
	size_t size = cursor_left(&body);
	bool matters =
		record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA);

	if (record->type == PERF_RECORD_COMM)
		matters = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (record->type == PERF_RECORD_FORK) {
		struct task_record task = task_record_parse(&body);

		matters = task.pid == task.tid;
	}
	if (!matters)
		return;
	addresses_forget_process(&collector->addresses, cursor_u32(&start, "the pid"));
	request(collector, record->type, record->misc, record + 1, size);
}

static void collector_cgroup(struct addon *addon, uint64_t id, const char *path)
{
	struct collector *collector = collector_of(addon);

	(void)id;
	if (collector->cgroups.len < MAX_BACKLOG / 4)
		vector_append(&collector->cgroups, path, strlen(path) + 1);
	request(collector, REQUEST_CGROUP, 0, path, strlen(path) + 1);
}

static void collector_chain(struct addon *addon, pid_t pid, const uint64_t *words, size_t count)
{
	if (pid > 0)
		addresses_add(&collector_of(addon)->addresses, pid, words, count);
}

static void collector_sampled(struct addon *addon, pid_t pid, uint64_t cgroup_id)
{
	struct sampled_request sampled = { pid, cgroup_id };

	request(collector_of(addon), REQUEST_SAMPLED, 0, &sampled, sizeof(sampled));
}

static void send_addresses(struct collector *collector)
{
	const size_t most = MAX_NOTE_BODY / sizeof(uint64_t);
	size_t count = EXCHANGE(collector->addresses.fresh.len, 0);

	for (size_t done = 0; done < count; done += most)
		request(collector, REQUEST_ADDRESSES, 0, collector->addresses.fresh.items + done,
			MIN(count - done, most) * sizeof(uint64_t));
}

static void collector_drained(struct addon *addon)
{
	struct collector *collector = collector_of(addon);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	const uint64_t times[] = { now_ns, collector->session->oldest_held_ns ?: now_ns };

	send_addresses(collector);
	request(collector, REQUEST_END_OF_ROUND, 0, times, sizeof(times));
	if (collector->lacks_processes)
		give_up_until(collector, now_ns);
	if (collector->worker.pid)
		exchange(collector);
	if (collector->lacks_processes || now_ns > collector->settled_ns + PATIENCE_NS)
		give_up_until(collector, now_ns);
	if (!collector->worker.pid && now_ns > collector->worker.started_ns + RESTART_PAUSE_NS)
		restart(collector);
}

static bool collector_is_settled(struct addon *addon, uint64_t time_ns)
{
	const struct collector *collector = collector_of(addon);
	bool is_in_last_file = collector->reply_file != collector->file.number &&
			       collector->worker.pid && !collector->lacks_processes;

	/* The last notes of a file come after those of its last round. */
	return collector->settled_ns >= time_ns + is_in_last_file * PATIENCE_NS / 2;
}

static int collector_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns,
			   struct error *err)
{
	struct collector *collector = collector_of(addon);
	struct session *session = collector->session;

	(void)start_ns;
	(void)err;
	/* The previous file is about to be closed, whatever it still lacks. */
	if (session->file_ends)
		note_gap(collector, session->closing_writer, collector->file.start_ns);
	/* Processes are described again at the end of this interval. */
	if (collector->lacks_processes) {
		give_up_until(collector, end_ns);
		collector->lacks_processes = !collector->worker.pid;
	}
	return 0;
}

static void collector_finish(struct addon *addon)
{
	struct collector *collector = collector_of(addon);
	struct channel *channel = &collector->worker.channel;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (collector->worker.pid)
		channel_add(channel, REQUEST_FINISH, 0, NULL, 0);
	while (collector->worker.pid) {
		struct pollfd fds[] = {
			{ .fd = channel->in_fd, .events = POLLIN },
			{ .fd = channel->out.len ? channel->out_fd : -1, .events = POLLOUT },
		};

		poll(fds, ARRAY_SIZE(fds), FINISH_POLL_MS);
		exchange(collector);
		if (collector->worker.pid && clock_ns(CLOCK_MONOTONIC) > now_ns + MAX_FINISH_NS)
			abandon(collector, "did not finish within a minute");
	}
	if (collector->lacks_processes)
		give_up_until(collector, now_ns);
}

static void collector_free(struct addon *addon)
{
	struct collector *collector = collector_of(addon);

	worker_release(&collector->worker);
	vector_release(&collector->addresses.fresh);
	vector_release(&collector->cgroups);
	close(collector->host_fd);
	free(collector);
}

static const struct addon_ops collector_ops = {
	.begin_file = collector_begin_file,
	.record = collector_record,
	.cgroup = collector_cgroup,
	.chain = collector_chain,
	.sampled = collector_sampled,
	.drained = collector_drained,
	.is_settled = collector_is_settled,
	.flush = collector_flush,
	.finish = collector_finish,
	.free = collector_free,
};

int collector_join(struct session *session, struct error *err)
{
	const char *host_root = session->options->host_root ?: "/";
	int host_fd = open(host_root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (host_fd < 0)
		return fail(err,
			    "--host-root %s: %m; give the directory where the host's / is mounted",
			    host_root);

	struct collector *collector = NEW(struct collector);

	collector->addon.ops = &collector_ops;
	collector->session = session;
	collector->host_fd = host_fd;
	worker_init(&collector->worker);
	if (worker_start(&collector->worker, session, host_fd) < 0)
		report_failure(collector, "could not be started");
	session_add_addon(session, &collector->addon);
	return 0;
}
