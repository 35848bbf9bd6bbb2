/* Cuts one input into records, and unpacks the compressed ones on the way. */
#pragma once

#include "perfdata/input.h"

struct recorded_event;

struct record {
	uint32_t type;
	uint16_t misc;
	/* After the header; good until the next record is read. Of tracing data, the data itself.
	 */
	struct cursor body;
	const char *file; /* within a directory, else NULL */
	uint64_t offset; /* of the record, or of the compressed one that ended it */

	/* The reader adds these, for the kernel's record types. */
	const struct recorded_event *event;
	uint64_t time; /* 0 if it has none */
};

enum stream_status {
	STREAM_RECORD,
	STREAM_END,
	STREAM_DAMAGED, /* the next record cannot be found; record->offset says where */
	STREAM_REFUSED, /* past a limit, or the input cannot be read */
};

struct stream;

/* `input` stays the caller's. */
struct stream *stream_new(struct input *input, bool swap);
void stream_free(struct stream *stream);

enum stream_status stream_next(struct stream *stream, struct record *record, struct error *err);
