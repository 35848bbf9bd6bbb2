#include "perfdata/reader.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/container.h"
#include "perfdata/note.h"
#include "perfdata/sample.h"

/* How far one file of a directory may get ahead of the others. */
enum { LEAD_NS = 10 * NSEC_PER_MSEC };

struct reader {
	struct metadata *metadata;
	struct container container;
	struct part *current;
	uint64_t horizon; /* a later record of the current part waits for the other parts */
	bool is_cut, saw_end, stops_waiting;
	/* Neighbouring records come from one ring, and so mostly from one event. */
	uint64_t last_id;
	const struct recorded_event *last_event;
};

static void report_damage(struct reader *reader, const char *name, const struct record *record,
			  const char *cause, const char *outcome)
{
	diagnose(reader->metadata->diagnostics, name, AFFECTS_ALL, 1,
		 "at offset 0x%" PRIx64 "%s%s: %s; %s", record->offset, record->file ? " of " : "",
		 record->file ?: "", cause, outcome);
}

static void report_cut(struct reader *reader, const struct record *record, const char *cause)
{
	reader->is_cut = true;
	report_damage(reader, "damaged", record, cause,
		      "what is sound was loaded, so totals may be too low");
}

void reader_reject(struct reader *reader, const struct record *record, const struct error *cause)
{
	AUTO_FREE char *outcome = xasprintf("this record of type %u was skipped", record->type);

	report_damage(reader, "damaged_records", record, cause->message, outcome);
}

struct reader *reader_open(const struct source *source, struct metadata *metadata,
			   struct error *err)
{
	AUTO(reader_free) struct reader *reader = NEW(struct reader);

	reader->metadata = metadata;
	return container_open(&reader->container, source, metadata, err) ? NULL : TAKE(reader);
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	container_release(&reader->container);
	free(reader);
}

/*
 * The files of a directory have no rounds. Reading on in the one that lags behind, and never far
 * past the others, keeps the disorder within what ordering can mend.
 */
static bool choose_part(struct reader *reader)
{
	struct part *lagging = NULL;
	uint64_t others = UINT64_MAX;

	vector_for_each(part, &reader->container.parts) {
		if (!part->stream)
			continue;
		if (lagging)
			others = MIN(others, MAX(part->waiting.time, lagging->waiting.time));
		if (!lagging || part->waiting.time < lagging->waiting.time)
			lagging = part;
	}
	reader->current = lagging;
	reader->horizon = others + MIN(LEAD_NS, UINT64_MAX - others);
	return lagging;
}

/* The record's body stays good, since nothing more is read from its part until it is taken. */
static void put_off(struct reader *reader, const struct record *record)
{
	reader->current->waiting = *record;
	reader->current = NULL;
}

static void end_part(struct reader *reader)
{
	struct part *part = TAKE(reader->current);

	stream_free(TAKE(part->stream));
}

/* Where the header has shown the file to be cut, a torn last record is the same damage. */
static void report_torn(struct reader *reader, const struct record *record, const char *cause)
{
	struct file_layout *layout = &reader->container.layout;
	bool is_known = layout->is_damaged && layout->lacks_end &&
			reader->current == reader->container.parts.items;
	AUTO_FREE char *both = xasprintf("%s (%s)", cause, layout->damage.message);

	report_cut(reader, record, is_known ? both : cause);
	if (is_known)
		layout->is_damaged = false;
}

static enum read_status next_of_any_part(struct reader *reader, struct record *record,
					 struct error *err)
{
	if (reader->current && reader->current->ends_here) {
		input_end_here(reader->current->input);
		end_part(reader);
	}
	while (reader->current || choose_part(reader)) {
		struct part *part = reader->current;

		if (part->waiting.time) {
			*record = EXCHANGE(part->waiting, (struct record){ 0 });
			return READ_MORE;
		}
		record->file = part->name;

		enum stream_status status = stream_next(part->stream, record, err);

		if (status == STREAM_RECORD)
			return READ_MORE;
		if (status == STREAM_REFUSED)
			return READ_FAILED;
		if (status == STREAM_WAITING && !reader->stops_waiting)
			return READ_WAITING;
		if (status == STREAM_WAITING) {
			input_stop(part->input);
			continue;
		}
		if (status == STREAM_DAMAGED)
			report_torn(reader, record, err->message);
		end_part(reader);
	}
	return READ_END;
}

static const struct recorded_event *event_of(struct reader *reader, const struct record *record,
					     struct error *cause)
{
	const struct metadata *metadata = reader->metadata;

	if (!metadata->events.len) {
		fail(cause, "no event has been described yet");
		return NULL;
	}

	const struct recorded_event *first = metadata->events.items[0];
	uint64_t id = metadata->events.len == 1 ?
			      0 :
			      sample_peek_id(&first->attr, record->type, record->body);

	if (!id) {
		if (record->type == PERF_RECORD_SAMPLE && metadata->events.len > 1 &&
		    !(first->attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
			diagnose(
				metadata->diagnostics, "ambiguous_events", AFFECTS_SAMPLES, 1,
				"these samples do not say which of the file's events they belong to, and count for the first; record one event at a time");
		return first;
	}
	if (id != reader->last_id || !reader->last_event) {
		reader->last_id = id;
		reader->last_event = metadata_event(metadata, id);
	}
	if (reader->last_event)
		return reader->last_event;
	/* Only a sample is useless without its event. */
	if (record->type != PERF_RECORD_SAMPLE)
		return first;
	fail(cause, "the id %" PRIu64 " belongs to no event", id);
	return NULL;
}

/*
 * The kernel can overstate the size of three kinds of record when several events listen. The
 * trailer then follows the body, and garbage follows the trailer.
 */
static void trim_overstated(struct record *record)
{
	struct cursor rest = record->body;
	size_t code_size;

	switch (record->type) {
	case PERF_RECORD_KSYMBOL:
		ksymbol_record_parse(&rest);
		break;
	case PERF_RECORD_BPF_EVENT:
		cursor_bytes(&rest, 2 * sizeof(uint64_t), "the program's id and tag");
		break;
	case PERF_RECORD_TEXT_POKE:
		cursor_u64(&rest, "the address");
		code_size = cursor_u16(&rest, "the old length");
		code_size += cursor_u16(&rest, "the new length");
		cursor_bytes(&rest, code_size, "the old and the new code");
		break;
	default:
		return;
	}

	size_t size = ALIGN8(rest.next - record->body.next);
	size_t trailer = sample_trailer_size(&record->event->attr);

	if (size + trailer < cursor_left(&record->body))
		record->body = cursor_narrow(&record->body, size + trailer, "the record");
}

static bool accept_kernel_record(struct reader *reader, struct record *record)
{
	struct error cause;

	record->event = event_of(reader, record, &cause);
	if (!record->event) {
		reader_reject(reader, record, &cause);
		return false;
	}
	if (record->type != PERF_RECORD_SAMPLE)
		trim_overstated(record);
	record->time = sample_peek_time(&record->event->attr, record->type, record->body);
	if (record->time <= reader->horizon)
		return true;
	put_off(reader, record);
	return false;
}

/*
 * cgrec updates the header's data size each interval and sets the feature bits last. In a file that
 * has none, then, records may go on past that size.
 */
static void follow_note(struct reader *reader, struct cursor body)
{
	struct note note = note_parse(&body);
	struct container *container = &reader->container;
	bool is_unfinished = !container->is_pipe && !container->layout.has_features;

	if (note.header.type == NOTE_HOST && is_unfinished)
		reader->current->input->limit = UINT64_MAX;
	if (note.header.type == NOTE_END) {
		reader->saw_end = true;
		if (is_unfinished)
			reader->current->ends_here = true;
	}
}

static bool is_of_no_use(uint32_t type)
{
	return type <= RECORD_BPF_METADATA && type != RECORD_AUXTRACE &&
	       type != RECORD_COMPRESSED && type != RECORD_COMPRESSED2;
}

/* Returns 1 if the record is for the caller, 0 if it ends here, or -1. */
static int accept_tool_record(struct reader *reader, struct record *record, struct error *err)
{
	struct diagnostics *diagnostics = reader->metadata->diagnostics;
	int taken = metadata_take_record(reader->metadata, record, err);

	if (taken < 0)
		return -1;
	if (cursor_check(&record->body, err)) {
		reader_reject(reader, record, err);
		return 0;
	}
	if (taken)
		return 0;
	if (record->type == RECORD_EVENT_UPDATE) {
		follow_note(reader, record->body);
		return 1;
	}
	/* A round says nothing about the other files of a directory. */
	if (record->type == RECORD_FINISHED_ROUND)
		return reader->container.parts.len == 1;
	if (record->type == RECORD_AUXTRACE)
		diagnose(
			diagnostics, "hardware_trace", AFFECTS_SAMPLES, 1,
			"pieces of a hardware trace were skipped; 'perf inject --itrace' turns them into samples");
	else if (!is_of_no_use(record->type))
		reader_count_unknown(reader, record);
	return 0;
}

void reader_count_unknown(struct reader *reader, const struct record *record)
{
	diagnose(reader->metadata->diagnostics, "unknown_records", AFFECTS_NOTHING, 1,
		 "records of unknown types were skipped, the first of type %u at offset 0x%" PRIx64,
		 record->type, record->offset);
}

static int check_at_end(struct reader *reader, struct error *err)
{
	const struct metadata *metadata = reader->metadata;
	const struct file_layout *layout = &reader->container.layout;
	struct record end = { .offset = reader->container.parts.items[0].input->offset };

	if (metadata->is_stat)
		return fail(
			err,
			"it was written by `perf stat record` and holds no samples; read it with `perf stat report`, or record with cgrec");
	if (!metadata->events.len)
		return fail(
			err,
			"it ends at offset 0x%" PRIx64
			", before it describes any event; see whether the recorder or the copy failed",
			end.offset);
	if (layout->is_damaged)
		report_cut(reader, &(struct record){ .offset = layout->damage_offset },
			   layout->damage.message);
	if (metadata->host.by_cgrec && !reader->saw_end && !reader->is_cut)
		report_cut(reader, &end, "cgrec was killed, or is still running");
	return 0;
}

enum read_status reader_next(struct reader *reader, struct record *record, struct error *err)
{
	for (;;) {
		int status = next_of_any_part(reader, record, err);

		if (status != READ_MORE)
			return status == READ_END ? check_at_end(reader, err) : status;
		record->event = NULL;
		record->time = 0;
		status = record->type < RECORD_FIRST_TOOL_TYPE ?
				 accept_kernel_record(reader, record) :
				 accept_tool_record(reader, record, err);
		if (status)
			return status;
	}
}

void reader_stop_waiting(struct reader *reader)
{
	reader->stops_waiting = true;
}

bool reader_is_complete(const struct reader *reader)
{
	diagnostics_for_each(tally, reader->metadata->diagnostics)
		if (text_after(tally->name, "damaged"))
			return false;
	return true;
}

uint64_t reader_position(const struct reader *reader)
{
	uint64_t position = 0;

	vector_for_each(part, &reader->container.parts)
		position += part->input->offset;
	return position;
}

uint64_t reader_total(const struct reader *reader)
{
	return reader->container.size;
}

struct digest reader_fingerprint(const struct reader *reader)
{
	struct digest sum = { 0 };

	vector_for_each(part, &reader->container.parts) {
		struct digest digest = input_digest(part->input);

		sum.low += digest.low;
		sum.high += digest.high;
	}
	return sum;
}
