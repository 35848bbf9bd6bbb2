#include "analyze/commands/follow/follower.h"

#include <poll.h>
#include <sys/file.h>

#include "analyze/store/embedded.h"
#include "base/clock.h"
#include "base/text.h"

/* Polling needs no inotify, which network file systems lack, and costs a few microseconds. */
enum { POLL_MS = 50 };

/* How long rows wait for their commit: if the recorder marks its intervals, and if it does not. */
#define PATIENCE_NS (5 * NSEC_PER_SEC)
#define UNMARKED_PATIENCE_NS (200 * NSEC_PER_MSEC)

/* What has been read since the last commit. */
struct backlog {
	struct ingest_progress committed;
	uint64_t since_ns; /* or 0 if there is nothing */
};

bool is_being_written(int fd)
{
	return flock(fd, LOCK_SH | LOCK_NB) || flock(fd, LOCK_UN);
}

bool follower_wait(struct follower *follower, int fd, int timeout_ms)
{
	metrics_publish(follower->metrics, false);
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

int follower_close_recordings(struct follower *follower, struct error *err)
{
	sqlite3 *db = follower->loader->db;

	if (database_run(db, "BEGIN IMMEDIATE", err) ||
	    database_run(db, embedded_text("schema/follow/close_recordings.sql"), err))
		return -1;
	return database_run(db, "COMMIT", err);
}

int follower_remember(struct follower *follower, const char *name, int64_t recording_id,
		      int64_t size, struct error *err)
{
	return database_run_with(
		follower->loader->db,
		"REPLACE INTO _followed_file VALUES (:name, nullif(:id, 0), nullif(:size, :complete))",
		BINDINGS(BIND_TEXT(":name", name), BIND_INT(":id", recording_id),
			 BIND_INT(":size", size), BIND_INT(":complete", COMPLETE_FILE)),
		err);
}

/* A series would repeat most warnings for every file, so only damage is printed each time. */
static void print_warnings(struct follower *follower, const struct load *load, bool is_last)
{
	diagnostics_for_each(tally, &load->recording->diagnostics) {
		bool is_new;

		map_get(&follower->warnings, tally->name, strlen(tally->name), &is_new);
		if (is_new || (is_last && text_after(tally->name, "damaged")))
			diagnostic_warn(tally, load->file);
	}
}

static int64_t size_when_read(const struct followed_input *input)
{
	return input->source.is_live ? lseek(input->source.fd, 0, SEEK_CUR) : input->size;
}

static int commit(struct follower *follower, const struct followed_input *input, struct load *load,
		  bool is_last, struct error *err)
{
	struct recording *recording = load->recording;
	int64_t size = OPEN_FILE;

	if (load_store(load, is_last, err))
		return -1;
	if (is_last)
		size = recording->is_complete ? COMPLETE_FILE : size_when_read(input);
	if (input->name &&
	    follower_remember(follower, input->name, load->twin ? 0 : recording->id, size, err))
		return -1;
	if ((!load->twin &&
	     metrics_add(follower->metrics, recording, ingest_progress(load->ingest), err)) ||
	    recording_commit(recording, err))
		return -1;
	print_warnings(follower, load, is_last);
	return is_last ? 0 : retention_apply(&follower->retention, true, err);
}

/*
 * When catching up, each segment is one transaction. A file that is loaded again is not shown until
 * it has caught up, or its counters would fall.
 */
static bool is_commit_due(struct backlog *backlog, const struct followed_input *input,
			  const struct load *load, bool has_caught_up)
{
	struct ingest_progress now = ingest_progress(load->ingest);
	const struct ingest_progress *then = &backlog->committed;
	uint64_t time_ns = clock_ns(CLOCK_MONOTONIC);

	if (now.bytes == then->bytes || !load->recording->has_started)
		return false;
	backlog->since_ns = backlog->since_ns ?: time_ns;
	if (!has_caught_up)
		return now.segment_id != then->segment_id && !input->replaced_id;
	return now.settled_ns != then->settled_ns ||
	       time_ns - backlog->since_ns >= (now.settled_ns ? PATIENCE_NS : UNMARKED_PATIENCE_NS);
}

/* A stream cannot be read again, so what it has given is loaded before the follower stops. */
static void await_more(struct follower *follower, const struct followed_input *input,
		       struct load *load, bool *is_abandoned)
{
	bool is_stream = !input->name;

	if (*is_abandoned || (is_stream && *follower->must_stop))
		ingest_stop_waiting(load->ingest);
	else if (!is_stream && !is_being_written(input->source.fd))
		*is_abandoned = true; /* but it may have grown since it was read */
	else
		follower_wait(follower, is_stream ? STDIN_FILENO : -1, POLL_MS);
}

int follower_load(struct follower *follower, const struct followed_input *input, struct error *err)
{
	AUTO(load_free)
	struct load *load = load_begin(follower->loader, &input->source, input->replaced_id, err);

	if (!load || metrics_begin_recording(follower->metrics, input->replaced_id, err))
		return -1;

	struct backlog backlog = { .committed = ingest_progress(load->ingest) };
	bool is_abandoned = false;
	enum read_status status;

	load->file = input->final_path;
	while ((status = load_read(load, err)) > READ_END) {
		if (*follower->must_stop && input->name)
			return 0;
		if (is_commit_due(&backlog, input, load, status == READ_WAITING)) {
			backlog = (struct backlog){ .committed = ingest_progress(load->ingest) };
			if (commit(follower, input, load, false, err))
				return -1;
			metrics_publish(follower->metrics, status == READ_MORE);
		}
		if (status == READ_WAITING)
			await_more(follower, input, load, &is_abandoned);
	}
	if ((is_abandoned || !input->source.is_live) && access(input->source.path, F_OK) == 0)
		load->file = input->source.path;
	return status == READ_END ? commit(follower, input, load, true, err) : -1;
}
