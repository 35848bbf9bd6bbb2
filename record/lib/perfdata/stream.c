#include "perfdata/stream.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "perfdata/format.h"
#include "perfdata/read_limits.h"

enum { HEADER_SIZE = sizeof(struct perf_event_header), INFLATED_SIZE = 256 << 10 };

/*
 * All compressed records of a file are pieces of one zstd stream, whose output is ordinary records
 * cut anywhere. Plain records may stand between the pieces, even while a record is half unpacked.
 */
struct inflater {
	ZSTD_DStream *zstd;
	ZSTD_inBuffer in; /* lies in the input's buffer, so it is used up before the next peek */
	ZSTD_outBuffer out;
	size_t taken; /* from the start of `out` */
	bool drained; /* the decoder holds nothing back */
	uint64_t offset; /* of the current piece */
	struct inflation *total;
};

struct stream {
	struct input *input;
	bool swap;
	struct inflater inflater;
	byte_vector tracing_data;
};

struct stream *stream_new(struct input *input, bool swap, struct inflation *inflation)
{
	struct stream *stream = NEW(struct stream);

	stream->input = input;
	stream->swap = swap;
	stream->inflater.total = inflation;
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	ZSTD_freeDStream(stream->inflater.zstd);
	free(stream->inflater.out.dst);
	vector_release(&stream->tracing_data);
	free(stream);
}

#define damaged(err, ...) (fail(err, __VA_ARGS__), STREAM_DAMAGED)
#define refused(err, ...) (fail(err, __VA_ARGS__), STREAM_REFUSED)

/* Returns the record's size, or 0 if not even the header is there. */
static inline size_t parse_header(struct cursor *bytes, struct record *record)
{
	record->type = cursor_u32(bytes, "a record's header");
	record->misc = cursor_u16(bytes, "a record's header");
	return cursor_u16(bytes, "a record's header");
}

static enum stream_status too_short(size_t size, struct error *err)
{
	return damaged(err, "a record claims %zu bytes, less than its own header", size);
}

static bool is_past_limit(const struct inflation *total)
{
	return total->bytes_out >
		       INFLATED_BYTES_ALLOWANCE + total->bytes_in * INFLATED_BYTES_PER_BYTE ||
	       total->records_out >
		       INFLATED_RECORDS_ALLOWANCE + total->bytes_in * INFLATED_RECORDS_PER_BYTE;
}

static enum stream_status inflate_more(struct inflater *inflater, struct error *err)
{
	ZSTD_outBuffer *out = &inflater->out;
	size_t kept = out->pos - inflater->taken;

	if (inflater->taken)
		memmove(out->dst, (char *)out->dst + inflater->taken, kept);
	out->pos = kept;
	inflater->taken = 0;

	size_t result = ZSTD_decompressStream(inflater->zstd, out, &inflater->in);

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		out_of_memory();
	if (ZSTD_isError(result))
		return damaged(err, "the zstd data is corrupt (%s)", ZSTD_getErrorName(result));
	inflater->drained = inflater->in.pos == inflater->in.size && out->pos < out->size;
	inflater->total->bytes_out += out->pos - kept;
	if (is_past_limit(inflater->total))
		return refused(
			err,
			"compressed data expands past the limit of %d bytes or %d records per byte; if the file is genuine, record without -z",
			INFLATED_BYTES_PER_BYTE, INFLATED_RECORDS_PER_BYTE);
	return STREAM_RECORD;
}

/* STREAM_END here means that the next record needs another piece. */
static enum stream_status next_inflated(struct stream *stream, struct record *record,
					struct error *err)
{
	struct inflater *inflater = &stream->inflater;
	enum stream_status status = STREAM_RECORD;

	record->offset = inflater->offset;
	while (status == STREAM_RECORD) {
		struct cursor bytes =
			cursor_over((char *)inflater->out.dst + inflater->taken,
				    inflater->out.pos - inflater->taken, stream->swap);
		size_t size = parse_header(&bytes, record);

		if (!cursor_failed(&bytes) && size < HEADER_SIZE)
			return too_short(size, err);
		record->body = cursor_narrow(&bytes, size - HEADER_SIZE, "the record");
		if (!cursor_failed(&bytes)) {
			inflater->taken += size;
			inflater->total->records_out++;
			break;
		}
		status = inflater->drained ? STREAM_END : inflate_more(inflater, err);
	}
	return status;
}

static enum stream_status feed_inflater(struct inflater *inflater, struct record *record,
					struct error *err)
{
	struct cursor piece = record->body;

	/* The newer form is padded, and the padding must not reach the decoder. */
	if (record->type == RECORD_COMPRESSED2)
		piece = cursor_narrow(&record->body, cursor_u64(&record->body, "its size"),
				      "compressed data");
	if (cursor_check(&record->body, err))
		return STREAM_DAMAGED;
	if (!inflater->zstd) {
		inflater->zstd = ZSTD_createDStream();
		if (!inflater->zstd)
			out_of_memory();
		inflater->out = (ZSTD_outBuffer){ xcalloc(INFLATED_SIZE, 1), INFLATED_SIZE, 0 };
	}
	inflater->in = (ZSTD_inBuffer){ piece.next, cursor_left(&piece), 0 };
	inflater->total->bytes_in += inflater->in.size;
	inflater->offset = record->offset;
	inflater->drained = !inflater->in.size;
	return STREAM_RECORD;
}

static enum stream_status ran_out(const struct stream *stream, const char *where, struct error *err)
{
	if (stream->input->read_errno)
		return refused(err, "cannot read: %s", strerror(stream->input->read_errno));
	if (!where && stream->inflater.taken != stream->inflater.out.pos)
		where = "a compressed record";
	if (where)
		return damaged(err, "the data ends in the middle of %s", where);
	return STREAM_END;
}

/* perf puts the data after the record, outside its size; simpleperf puts it inside. */
static enum stream_status take_tracing_data(struct stream *stream, struct record *record,
					    struct error *err)
{
	uint32_t size = cursor_u32(&record->body, "the tracing data's size");

	if (cursor_left(&record->body) > sizeof(uint32_t))
		return STREAM_RECORD;
	if (size > MAX_SECTION_SIZE)
		return damaged(err, "tracing data of %" PRIu32 " bytes is past the limit of %d",
			       size, MAX_SECTION_SIZE);
	stream->tracing_data.len = 0;
	if (!input_take(stream->input, size, &stream->tracing_data))
		return ran_out(stream, "the tracing data", err);
	record->body = cursor_over(stream->tracing_data.items, size, stream->swap);
	return STREAM_RECORD;
}

static enum stream_status skip_hardware_trace(struct stream *stream, struct record *record,
					      struct error *err)
{
	uint64_t size = cursor_u64(&record->body, "the trace's size");

	record->body = cursor_over(NULL, 0, stream->swap);
	return input_take(stream->input, size, NULL) ? STREAM_RECORD :
						       ran_out(stream, "a hardware trace", err);
}

static enum stream_status next_plain(struct stream *stream, struct record *record,
				     struct error *err)
{
	if (input_awaits(stream->input, HEADER_SIZE))
		return STREAM_WAITING;

	struct cursor bytes = input_peek(stream->input, HEADER_SIZE, stream->swap);

	record->offset = stream->input->offset;
	if (!cursor_left(&bytes))
		return ran_out(stream, NULL, err);

	struct cursor magic = bytes;
	size_t size = parse_header(&bytes, record);

	if (cursor_failed(&bytes))
		return ran_out(stream, "a record", err);
	if (cursor_u64(&magic, "the magic") == PERF_MAGIC)
		return damaged(err, SECOND_RECORDING);
	if (size < HEADER_SIZE)
		return too_short(size, err);
	if (input_awaits(stream->input, size))
		return STREAM_WAITING;
	bytes = input_peek(stream->input, size, stream->swap);
	if (cursor_left(&bytes) < size)
		return ran_out(stream, "a record", err);
	cursor_reset(&record->body, bytes.next + HEADER_SIZE, size - HEADER_SIZE, stream->swap);
	input_consume(stream->input, size);

	if (record->type == RECORD_HEADER_TRACING_DATA)
		return take_tracing_data(stream, record, err);
	if (record->type == RECORD_AUXTRACE)
		return skip_hardware_trace(stream, record, err);
	return STREAM_RECORD;
}

enum stream_status stream_next(struct stream *stream, struct record *record, struct error *err)
{
	for (;;) {
		enum stream_status status =
			stream->inflater.zstd ? next_inflated(stream, record, err) : STREAM_END;

		if (status != STREAM_END)
			return status;
		status = next_plain(stream, record, err);
		if (status != STREAM_RECORD ||
		    (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2))
			return status;
		status = feed_inflater(&stream->inflater, record, err);
		if (status != STREAM_RECORD)
			return status;
	}
}
