/*
 * Reads a recording in any container: a seekable file, a pipe, or a directory.
 *
 * Records that describe the file go into the metadata. The rest come out in file order, each with
 * its event and time. Damage ends a stream of records or costs one record, and is no failure: it is
 * put into the diagnostics, and what is sound goes on.
 */
#pragma once

#include "perfdata/metadata.h"
#include "perfdata/source.h"

struct reader;

/* `metadata` outlives the reader. Errors do not repeat the path. */
struct reader *reader_open(const struct source *source, struct metadata *metadata,
			   struct error *err);
void reader_free(struct reader *reader);
DEFINE_AUTO(struct reader *, reader_free)

enum read_status { READ_FAILED = -1, READ_END, READ_MORE, READ_WAITING /* for a live source */ };

/*
 * READ_MORE comes with a record. Of tool records, only FINISHED_ROUND and cgrec's notes (as
 * RECORD_EVENT_UPDATE, with the body at the note's header) come out.
 */
enum read_status reader_next(struct reader *reader, struct record *record, struct error *err);

/* A live source then ends as soon as it has no more. */
void reader_stop_waiting(struct reader *reader);

/* For a record whose body turns out not to make sense, and for one of an unknown type. */
void reader_reject(struct reader *reader, const struct record *record, const struct error *cause);
void reader_count_unknown(struct reader *reader, const struct record *record);

/*
 * At the end: whether no diagnostic has a name that starts with "damaged". The detail of such a one
 * is the place and the cause, a semicolon, and what was lost.
 */
bool reader_is_complete(const struct reader *reader);

/* In bytes; the total is 0 for a pipe. */
uint64_t reader_position(const struct reader *reader);
uint64_t reader_total(const struct reader *reader);

/* At the end: a lasting hash of all records. */
struct digest reader_fingerprint(const struct reader *reader);
