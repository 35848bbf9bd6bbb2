/*
 * Writes one perf.data: in the seekable format to a regular file, else in the pipe format.
 *
 * The first failure to write is kept and later output is dropped, so only writer_flush() and
 * writer_finish() need checking. After each flush the file is one that perf reads, even if nothing
 * more is ever written.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/diagnostics.h"
#include "base/memory.h"
#include "base/vector.h"
#include "perfdata/description.h"
#include "perfdata/note.h"

/* Every event of a written file has these, so that all records end alike. */
#define TRAILER_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct record_trailer {
	uint32_t pid, tid;
	uint64_t time_ns;
	uint32_t cpu, unused;
	uint64_t id;
};

struct writer;

/* Writes all that precedes the records, NOTE_HOST included. `fd` stays the caller's. */
struct writer *writer_new(int fd, bool seekable, const struct file_description *description);
void writer_free(struct writer *writer);

/* For a descriptor that does not block. Returns once it has room, or false to fail with EAGAIN. */
typedef bool writer_waiter(void *context, int fd);
void writer_when_full(struct writer *writer, writer_waiter *wait, void *context);

/* Between these two, records only gather in memory. */
void writer_cork(struct writer *writer);
void writer_uncork(struct writer *writer);

/* Whole records as the kernel made them. */
void writer_records(struct writer *writer, const void *records, size_t size);

/*
 * A record of a kernel type, made by us: the fixed part of its body, then `text` unless NULL, then
 * the trailer. With time 0 it takes effect at once. Returns the record, good until the next call.
 */
const struct perf_event_header *writer_synthesize(struct writer *writer, uint32_t type,
						  uint16_t misc, const void *body, size_t size,
						  const char *text, uint64_t time_ns);

/* Build the body of a note of pairs. A NULL value adds nothing. */
void note_add_text(byte_vector *pairs, const char *key, const char *value);
void note_add_number(byte_vector *pairs, const char *key, uint64_t value);
/* All the pairs of a NOTE_DIAGNOSTIC. */
void note_add_diagnostic(byte_vector *pairs, const struct diagnostic *diagnostic);

/* False, with nothing written, if the body is larger than MAX_NOTE_BODY. */
bool writer_note(struct writer *writer, enum note_type type, uint64_t time_ns, const void *body,
		 size_t size);
/* The same, but with -z the note is compressed along with the samples. */
void writer_note_compressed(struct writer *writer, enum note_type type, uint64_t time_ns,
			    const void *body, size_t size);
/* An array of one of note.h's row structs, in as many notes as it takes; none for no rows. */
void writer_note_rows(struct writer *writer, enum note_type type, uint64_t start_ns,
		      uint64_t end_ns, const void *rows, size_t count, size_t row_size);

/* Promises that no later record is older than the newest one before the previous call. */
void writer_end_round(struct writer *writer);
int writer_flush(struct writer *writer, struct error *err);
/* Writes NOTE_END and the features. */
int writer_finish(struct writer *writer, uint64_t end_ns, struct error *err);

int writer_fd(const struct writer *writer);
bool writer_failed(const struct writer *writer);
uint64_t writer_size(const struct writer *writer);
/* The bytes that a failure has kept from the file. */
uint64_t writer_dropped(const struct writer *writer);
