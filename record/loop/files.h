/*
 * The life of each file of a recording, and of its writer.
 *
 *	files_begin()	session->writer is set
 *	files_flush()	at the end of each interval
 *	files_end()	the writer becomes session->closing_writer, for the add-ons' late notes
 *	files_close()	once they have settled: the last note, the sync, the name
 */
#pragma once

#include "record/loop/output.h"
#include "record/loop/workload.h"
#include "record/session/session.h"

struct files {
	struct session *session;
	struct workload *workload; /* for its signals */
	struct output output;
	struct file_description description;
	struct map told; /* the names of the diagnostics that the user has seen */

	uint64_t start_ns, flushed_ns; /* all up to the latter has been written */
	uint64_t closing_end_ns;
	uint64_t nr_files, nr_bytes;
};

void files_init(struct files *files, struct session *session, struct workload *workload);
/* Completes a file that has ended, even after a failure. */
void files_release(struct files *files);

/* After files_end(), this creates the next file of the series. */
int files_begin(struct files *files, uint64_t start_ns, struct error *err);
int files_flush(struct files *files, uint64_t time_ns, struct error *err);
int files_end(struct files *files, uint64_t end_ns, struct error *err);
/* Does what can be done for a file that has ended. With `now`, it completes the file. */
int files_close(struct files *files, bool now, struct error *err);
