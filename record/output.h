/*
 * Where a recording goes: to a stream, a file, or a series of files.
 *
 * A file is born under a hidden name, .NAME.part. A single one takes its own name once the
 * recording has started, so that a failed start harms nothing and a killed run leaves it where it
 * is expected. One of a series takes it when it is complete.
 */
#pragma once

#include "record/options.h"

struct output {
	int fd;
	bool is_stream;
	char *base; /* the path of -o, behind any link */
	char *path; /* of the current file; for messages, also of a stream */
	char *hidden_path; /* while that is where the file is */
	bool started;

	bool is_series;
	uint64_t keep, last_stamp_ms;
};

#define NO_OUTPUT ((struct output){ .fd = -1 })

/* Opens the stream or creates the first file. Waits for the reader of a FIFO. */
int output_open(struct output *output, const struct options *options, struct error *err);
/* Removes the file of a recording that never started. */
void output_release(struct output *output);

int output_start(struct output *output, struct error *err);
/* For a file that is complete. In a series, this is when old files are deleted. */
int output_close(struct output *output, struct error *err);
/* Creates the next file of a series. */
int output_next(struct output *output, struct error *err);
