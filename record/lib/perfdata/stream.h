/* Cuts one input into records, and unpacks the compressed ones on the way. */
#pragma once

#include "perfdata/input.h"

#define SECOND_RECORDING "another recording starts here, which must be loaded as a file of its own"

struct recorded_event;

struct record {
	uint32_t type;
	uint16_t misc;
	/* What follows the header, or the tracing data. Good until the next record is read. */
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
	STREAM_WAITING, /* the input is live, and the next record has not been written yet */
	STREAM_DAMAGED, /* the next record cannot be found; record->offset says where */
	STREAM_REFUSED, /* past a limit, or the input cannot be read */
};

/* What compressed data has expanded to. The streams of one recording share it, and its limit. */
struct inflation {
	uint64_t bytes_in, bytes_out, records_out;
};

struct stream;

/* `input` and `inflation` stay the caller's. */
struct stream *stream_new(struct input *input, bool swap, struct inflation *inflation);
void stream_free(struct stream *stream);

enum stream_status stream_next(struct stream *stream, struct record *record, struct error *err);
