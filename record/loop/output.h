/*
 * Where a recording goes: to a stream, a file, or a series of files.
 *
 * A file is created under a hidden name, .NAME.part. A single one takes its own name once the
 * recording has started, so that a failed start harms nothing and a killed run leaves it where it
 * is expected. One of a series takes it when it is complete and on the disk. The next one is being
 * written by then, since the rings cannot wait for a disk.
 */
#pragma once

#include <aio.h>

#include "base/error.h"
#include "record/loop/series.h"

struct output_file {
	int fd; /* -1 if there is none */
	char *path; /* for messages, also of a stream */
	char *hidden_path; /* while that is where the file is */
};

struct output {
	struct output_file current, closing;
	bool is_stream, is_series, started;
	char *base; /* the path of -o, behind any link */
	struct series series;
	struct aiocb sync; /* of the closing file, */
	bool is_syncing; /* if this is set */
	int stream_flags; /* as we found them */
};

#define NO_OUTPUT ((struct output){ .current.fd = -1, .closing.fd = -1 })

/*
 * Opens the stream or creates the first file. Waits for the reader of a FIFO. A stream does not
 * block: a write fails with EAGAIN while it is full.
 */
int output_open(struct output *output, const struct options *options, struct error *err);
/* Removes the file of a recording that never started. */
void output_release(struct output *output);

int output_start(struct output *output, struct error *err);
/* Fails if someone has deleted a single file, so that all we write is lost. */
int output_check(const struct output *output, struct error *err);

/* Makes the current file the closing one. No other may be closing. */
void output_retire(struct output *output);
/* Creates the next file of a series. */
int output_next(struct output *output, struct error *err);
/*
 * For a closing file that has all its bytes. Unless it may `wait`, call it until closing.fd is -1.
 * In a series, this is when old files are deleted. err->code is ENOENT if this one has been.
 */
int output_close(struct output *output, bool wait, struct error *err);
/* Deletes the files of a series that are past its limits, although no new one is complete. */
void output_prune(const struct output *output);
/* For a closing file that could not be completed. It keeps the name that it has. */
void output_abandon(struct output *output);
