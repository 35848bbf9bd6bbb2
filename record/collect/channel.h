/*
 * The two pipes between the recorder and the collector. Each carries whole messages, framed as the
 * kernel frames its records, through a buffer at either end.
 */
#pragma once

#include <stdbool.h>

#include "base/cursor.h"
#include "base/vector.h"
#include "perfdata/note.h"
#include "record/collect/needs.h"

/* To the collector: the kernel's MMAP2, FORK and COMM of an exec as they are, and these. */
enum request {
	REQUEST_CGROUP = 1000, /* its path, with the NUL */
	REQUEST_SAMPLED, /* struct sampled_request */
	REQUEST_ADDRESSES, /* u64 words: PID_MARK | pid, then addresses in its samples, and so on */
	/* u64 time_ns, and u64 told_ns: the addresses of all samples before that have been sent */
	REQUEST_END_OF_ROUND,
	REQUEST_NEW_FILE, /* struct file_request */
	REQUEST_FINISH,
};

#define PID_MARK (1ULL << 63)

struct file_request {
	uint64_t number, start_ns;
	struct recording_place place;
};

struct sampled_request {
	uint64_t pid, cgroup_id;
};

/* From the collector: the body of a note under its note_type, and these, each with a u64. */
enum reply {
	REPLY_SETTLED = 1000, /* all notes about the samples before this told_ns have been sent */
	REPLY_NEW_FILE, /* the next notes are for the file of this number */
	REPLY_FINISHED,
};

struct message {
	struct perf_event_header header;
	struct cursor body; /* good until the next channel_read() */
};

struct channel {
	int in_fd, out_fd;
	byte_vector in, out;
	size_t taken; /* of `in` */
};

void channel_close(struct channel *channel);

/* False, with nothing added, if the body is too large for a message. */
bool channel_add(struct channel *channel, uint32_t type, uint16_t misc, const void *body,
		 size_t size);
/* Adds a note of pairs, and empties `pairs`. */
void channel_add_note(struct channel *channel, enum note_type type, byte_vector *pairs);
/* Writes what the pipe takes, which is all of it if the pipe blocks. */
void channel_write(struct channel *channel);

/* One read of what has come. Returns as read() does. */
ssize_t channel_read(struct channel *channel);
bool channel_next(struct channel *channel, struct message *message);
