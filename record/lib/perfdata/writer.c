/*
 *	records of kernel types ──► uncompressed ──zstd──► pending ──► the file
 *	records of tool types ─────────────────────────────►┘
 *
 * Every write() ends at a record's end, so the bytes before a failed one are a sound file.
 */
#include "perfdata/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <zstd.h>

#include "perfdata/encode.h"

enum {
	PENDING_LIMIT = 256 * 1024,
	MAX_COMMAND = 4096,
};

struct writer {
	struct file_description description;
	int fd;
	bool seekable;
	int failure; /* the first errno */
	struct file_header header;
	uint64_t written, dropped;
	writer_waiter *wait;
	void *wait_context;
	bool round_is_empty, compresses_notes, is_corked;

	ZSTD_CCtx *zstd;
	byte_vector aliased, uncompressed, pending;
	byte_vector record; /* the one that is being built */
};

static void write_out(struct writer *writer, const void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size && !writer->failure) {
		ssize_t put = TEMP_FAILURE_RETRY(
			write(writer->fd, (const char *)bytes + done, size - done));

		if (put >= 0)
			done += put;
		else if (errno != EAGAIN || !writer->wait)
			writer->failure = errno;
		else if (!writer->wait(writer->wait_context, writer->fd))
			writer->failure = EAGAIN;
	}
	if (writer->failure)
		writer->dropped += size - done;
	else
		writer->written += size;
}

static void write_pending(struct writer *writer)
{
	write_out(writer, writer->pending.items, EXCHANGE(writer->pending.len, 0));
}

static void compress_piece(struct writer *writer, const char *piece, size_t size)
{
	struct perf_event_header header = { .type = RECORD_COMPRESSED };
	byte_vector *pending = &writer->pending;

	vector_reserve(pending, MAX_RECORD_SIZE);

	ZSTD_inBuffer in = { piece, size, 0 };
	ZSTD_outBuffer out = { pending->items + pending->len, MAX_RECORD_SIZE, sizeof(header) };

	/* There is room for the worst case, so only an allocation can have failed. */
	if (ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush))
		out_of_memory();
	header.size = out.pos;
	memcpy(out.dst, &header, sizeof(header));
	pending->len += out.pos;
}

static void compress_records(struct writer *writer)
{
	size_t size = EXCHANGE(writer->uncompressed.len, 0);

	for (size_t done = 0; done < size; done += COMPRESSED_PIECE)
		compress_piece(writer, writer->uncompressed.items + done,
			       MIN(size - done, COMPRESSED_PIECE));
}

static void add_plain(struct writer *writer, const void *records, size_t size)
{
	compress_records(writer);
	if (writer->pending.len >= PENDING_LIMIT && !writer->is_corked)
		write_pending(writer);
	put_bytes(&writer->pending, records, size);
}

static void replace_id(const struct map *aliases, uint64_t *id)
{
	const uint64_t *known = map_find_u64(aliases, *id);

	if (known)
		*id = *known;
}

/* Returns a copy of the records with only such ids as the header has. */
static const void *with_known_ids(struct writer *writer, const void *records, size_t size)
{
	const struct map *aliases = writer->description.id_aliases;

	writer->aliased.len = 0;
	put_bytes(&writer->aliased, records, size);
	for (size_t offset = 0; offset < size;) {
		struct perf_event_header *record = (void *)(writer->aliased.items + offset);

		offset += record->size;
		if (record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_LOST)
			replace_id(aliases, (uint64_t *)(record + 1));
		if (record->type != PERF_RECORD_SAMPLE)
			replace_id(aliases, (uint64_t *)(writer->aliased.items + offset) - 1);
	}
	return writer->aliased.items;
}

void writer_records(struct writer *writer, const void *records, size_t size)
{
	writer->round_is_empty = false;
	if (writer->description.id_aliases && writer->description.id_aliases->len)
		records = with_known_ids(writer, records, size);
	if (!writer->zstd) {
		add_plain(writer, records, size);
		return;
	}
	put_bytes(&writer->uncompressed, records, size);
	if (writer->uncompressed.len >= PENDING_LIMIT)
		compress_records(writer);
}

static byte_vector *begin_record(struct writer *writer, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	writer->record.len = 0;
	put_bytes(&writer->record, &header, sizeof(header));
	return &writer->record;
}

/* NULL, with nothing written, if the record has grown too large. */
static const struct perf_event_header *end_record(struct writer *writer)
{
	put_padding(&writer->record, 0);
	if (writer->record.len > MAX_RECORD_SIZE)
		return NULL;

	struct perf_event_header *header = (void *)writer->record.items;

	header->size = writer->record.len;
	if (header->type < RECORD_FIRST_TOOL_TYPE)
		writer_records(writer, header, header->size);
	else if (writer->zstd && writer->compresses_notes)
		put_bytes(&writer->uncompressed, header, header->size);
	else
		add_plain(writer, header, header->size);
	return header;
}

const struct perf_event_header *writer_synthesize(struct writer *writer, uint32_t type,
						  uint16_t misc, const void *body, size_t size,
						  const char *text, uint64_t time_ns)
{
	byte_vector *record = begin_record(writer, type, misc);

	put_bytes(record, body, size);
	if (text)
		put_text(record, text);
	put_padding(record, 0);
	put_bytes(record, &(struct record_trailer){ .time_ns = time_ns },
		  sizeof(struct record_trailer));
	return end_record(writer);
}

static byte_vector *begin_update(struct writer *writer, uint64_t kind,
				 const struct written_event *event)
{
	byte_vector *record = begin_record(writer, RECORD_EVENT_UPDATE, 0);

	put_u64(record, kind);
	put_u64(record, event->ids.items[0]);
	return record;
}

void note_add_text(byte_vector *pairs, const char *key, const char *value)
{
	if (!value)
		return;
	put_text(pairs, key);
	put_text(pairs, value);
}

void note_add_number(byte_vector *pairs, const char *key, uint64_t value)
{
	AUTO_FREE char *digits = xasprintf("%" PRIu64, value);

	note_add_text(pairs, key, digits);
}

void note_add_diagnostic(byte_vector *pairs, const struct diagnostic *diagnostic)
{
	note_add_text(pairs, "name", diagnostic->name);
	note_add_text(pairs, "affects", diagnostic->affects);
	note_add_number(pairs, "count", diagnostic->count);
	note_add_text(pairs, "detail", diagnostic->detail);
}

bool writer_note(struct writer *writer, enum note_type type, uint64_t time_ns, const void *body,
		 size_t size)
{
	struct note_header header = { type, NOTE_VERSION, size, time_ns };

	if (size > MAX_NOTE_BODY)
		return false;

	byte_vector *record = begin_update(writer, NOTE_KIND, writer->description.events.items);

	put_bytes(record, &header, sizeof(header));
	put_bytes(record, body, size);
	return end_record(writer);
}

void writer_note_compressed(struct writer *writer, enum note_type type, uint64_t time_ns,
			    const void *body, size_t size)
{
	writer->compresses_notes = true;
	writer_note(writer, type, time_ns, body, size);
	writer->compresses_notes = false;
}

void writer_note_rows(struct writer *writer, enum note_type type, uint64_t start_ns,
		      uint64_t end_ns, const void *rows, size_t count, size_t row_size)
{
	size_t per_note = (MAX_NOTE_BODY - 2 * sizeof(uint64_t)) / row_size;
	SCOPED(vector_release) byte_vector body = { 0 };

	for (size_t done = 0; done < count; done += per_note) {
		body.len = 0;
		put_u64(&body, start_ns);
		put_u64(&body, row_size / sizeof(uint64_t));
		put_bytes(&body, (const char *)rows + done * row_size,
			  MIN(count - done, per_note) * row_size);
		writer_note(writer, type, end_ns, body.items, body.len);
	}
}

static void begin_seekable(struct writer *writer)
{
	const struct file_description *description = &writer->description;
	struct file_header *header = &writer->header;
	SCOPED(vector_release) byte_vector ids = { 0 }, attrs = { 0 };

	vector_for_each(event, &description->events) {
		struct file_section section = { sizeof(*header) + ids.len,
						event->ids.len * sizeof(uint64_t) };

		put_bytes(&ids, event->ids.items, section.size);
		put_bytes(&attrs, &event->attr, WRITTEN_ATTR_SIZE);
		put_bytes(&attrs, &section, sizeof(section));
	}
	header->magic = PERF_MAGIC;
	header->size = sizeof(*header);
	header->attr_size = WRITTEN_ATTR_SIZE + sizeof(struct file_section);
	header->attrs = (struct file_section){ sizeof(*header) + ids.len, attrs.len };
	header->data.offset = header->attrs.offset + attrs.len;
	put_bytes(&writer->pending, header, sizeof(*header));
	put_bytes(&writer->pending, ids.items, ids.len);
	put_bytes(&writer->pending, attrs.items, attrs.len);
}

/* The data lies outside the record that announces it. */
static void add_tracing_data_record(struct writer *writer)
{
	SCOPED(vector_release) byte_vector body = { 0 };

	if (!feature_encode(&body, FEATURE_TRACING_DATA, &writer->description))
		return;
	put_padding(&body, 0);
	put_u32(begin_record(writer, RECORD_HEADER_TRACING_DATA, 0), body.len);
	end_record(writer);
	put_bytes(&writer->pending, body.items, body.len);
}

static void begin_pipe(struct writer *writer)
{
	put_u64(&writer->pending, PERF_MAGIC);
	put_u64(&writer->pending, PIPE_HEADER_SIZE);
	vector_for_each(event, &writer->description.events) {
		byte_vector *record = begin_record(writer, RECORD_HEADER_ATTR, 0);

		put_bytes(record, &event->attr, WRITTEN_ATTR_SIZE);
		put_bytes(record, event->ids.items, event->ids.len * sizeof(uint64_t));
		end_record(writer);
	}
	/* A command line or a list of events that outgrows a record is also told in other ways. */
	for (enum feature feature = FEATURE_HOSTNAME; feature <= FEATURE_LAST_KNOWN; feature++) {
		byte_vector *record = begin_record(writer, RECORD_HEADER_FEATURE, 0);

		put_u64(record, feature);
		if (feature_encode(record, feature, &writer->description))
			end_record(writer);
	}
	add_tracing_data_record(writer);
}

static void add_host_note(struct writer *writer, const struct host *host)
{
	SCOPED(vector_release) byte_vector pairs = { 0 };
	AUTO_FREE char *command = xstrndup(host->command, MAX_COMMAND);

	if (host->root_id) {
		note_add_text(&pairs, "boot_id", host->boot_id);
		note_add_number(&pairs, "hierarchy", host->hierarchy);
		note_add_number(&pairs, "root_id", host->root_id);
	}
	note_add_number(&pairs, "per_process", host->per_process);
	note_add_number(&pairs, "unix_ns", host->reference_unix_ns);
	note_add_text(&pairs, "hostname", host->hostname);
	note_add_text(&pairs, "kernel", host->kernel);
	note_add_text(&pairs, "arch", host->arch);
	note_add_number(&pairs, "cpus", host->cpus);
	note_add_text(&pairs, "recorder", host->recorder);
	note_add_text(&pairs, "command", command);
	writer_note(writer, NOTE_HOST, host->reference_clock_ns, pairs.items, pairs.len);
}

/* What the features will say about an event, for a file that never gets them. */
static void introduce_event(struct writer *writer, const struct written_event *event)
{
	SCOPED(vector_release) byte_vector pairs = { 0 };

	put_text(begin_update(writer, EVENT_UPDATE_NAME, event), event->name);
	end_record(writer);
	if (!event->trace_format)
		return;
	note_add_text(&pairs, "system", event->trace_system);
	note_add_text(&pairs, "format", event->trace_format);
	writer_note(writer, NOTE_TRACE_FORMAT, writer->description.host.reference_clock_ns,
		    pairs.items, pairs.len);
}

struct writer *writer_new(int fd, bool seekable, const struct file_description *description)
{
	struct writer *writer = NEW(struct writer);

	writer->description = *description;
	writer->fd = fd;
	writer->seekable = seekable;
	if (description->zstd_level) {
		writer->zstd = ZSTD_createCCtx();
		if (!writer->zstd)
			out_of_memory();
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
				       description->zstd_level);
	}
	if (seekable)
		begin_seekable(writer);
	else
		begin_pipe(writer);
	add_host_note(writer, &description->host);
	vector_for_each(event, &description->events)
		introduce_event(writer, event);
	return writer;
}

void writer_when_full(struct writer *writer, writer_waiter *wait, void *context)
{
	writer->wait = wait;
	writer->wait_context = context;
}

void writer_cork(struct writer *writer)
{
	writer->is_corked = true;
}

void writer_uncork(struct writer *writer)
{
	writer->is_corked = false;
	if (writer->pending.len >= PENDING_LIMIT)
		write_pending(writer);
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	vector_release(&writer->aliased);
	vector_release(&writer->uncompressed);
	vector_release(&writer->pending);
	vector_release(&writer->record);
	free(writer);
}

void writer_end_round(struct writer *writer)
{
	if (EXCHANGE(writer->round_is_empty, true))
		return;
	begin_record(writer, RECORD_FINISHED_ROUND, 0);
	end_record(writer);
}

/* Overwriting takes no new block, so it is worth trying on a full disk too. */
static void write_header(struct writer *writer)
{
	if (pwrite(writer->fd, &writer->header, sizeof(writer->header), 0) < 0 && !writer->failure)
		writer->failure = errno;
}

static int check(const struct writer *writer, struct error *err)
{
	errno = writer->failure;
	return writer->failure ? fail_errno(err, "cannot write") : 0;
}

int writer_flush(struct writer *writer, struct error *err)
{
	compress_records(writer);
	write_pending(writer);
	if (writer->seekable && writer->written > writer->header.data.offset) {
		writer->header.data.size = writer->written - writer->header.data.offset;
		write_header(writer);
	}
	return check(writer, err);
}

static void write_features(struct writer *writer)
{
	SCOPED(vector_release) VECTOR(struct file_section) table = { 0 };
	SCOPED(vector_release) byte_vector bodies = { 0 };
	uint64_t present = 0;

	for (enum feature feature = 0; feature <= FEATURE_LAST_KNOWN; feature++) {
		size_t start = bodies.len;

		if (feature_encode(&bodies, feature, &writer->description)) {
			vector_add(&table, (struct file_section){ start, bodies.len - start });
			present |= 1ULL << feature;
		}
	}

	size_t table_size = table.len * sizeof(struct file_section);

	vector_for_each(section, &table)
		section->offset += writer->written + table_size;
	write_out(writer, table.items, table_size);
	write_out(writer, bodies.items, bodies.len);
	if (writer->failure)
		return;
	writer->header.features[0] = present;
	write_header(writer);
}

int writer_finish(struct writer *writer, uint64_t end_ns, struct error *err)
{
	writer_note(writer, NOTE_END, end_ns, NULL, 0);
	if (writer_flush(writer, err) == 0 && writer->seekable)
		write_features(writer);
	return check(writer, err);
}

int writer_fd(const struct writer *writer)
{
	return writer->fd;
}

bool writer_failed(const struct writer *writer)
{
	return writer->failure;
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->written;
}

uint64_t writer_dropped(const struct writer *writer)
{
	return writer->dropped;
}
