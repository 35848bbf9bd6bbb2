#include "perfdata/metadata.h"

#include "perfdata/note.h"
#include "perfdata/read_limits.h"

void metadata_init(struct metadata *metadata, struct metadata_sink sink,
		   struct diagnostics *diagnostics)
{
	*metadata = (struct metadata){
		.sink = sink,
		.diagnostics = diagnostics,
		.event_by_id = MAP_OF(struct recorded_event *),
		.name_by_id = MAP_OF(char *),
	};
}

void metadata_release(struct metadata *metadata)
{
	vector_for_each(event, &metadata->events) {
		free((*event)->name);
		free(*event);
	}
	vector_release(&metadata->events);
	map_clear(&metadata->event_by_id);
	map_for_each(char *, name, &metadata->name_by_id)
		free(*name);
	map_clear(&metadata->name_by_id);
	host_release(&metadata->host);
}

/* The other byte order also lays bit-fields out from the other end of each byte. */
static void parse_flags(struct cursor *bytes, struct perf_event_attr *attr)
{
	unsigned char *flags = (unsigned char *)(&attr->read_format + 1);

	for (size_t i = 0; i < sizeof(uint64_t); i++) {
		uint8_t byte = cursor_u8(bytes, "flags");

		for (int bit = 0; bit < 8; bit++)
			flags[i] |= (byte >> bit & 1) << (bytes->swap ? 7 - bit : bit);
	}
	if (bytes->swap)
		attr->precise_ip = attr->precise_ip >> 1 | (attr->precise_ip & 1) << 1;
}

/* An older attr is shorter, and the cursor then yields the zeros that it stands for. */
static void parse_attr(struct cursor *bytes, struct perf_event_attr *attr)
{
	attr->type = cursor_u32(bytes, "type");
	attr->size = cursor_u32(bytes, "size");
	attr->config = cursor_u64(bytes, "config");
	attr->sample_period = cursor_u64(bytes, "sample_period");
	attr->sample_type = cursor_u64(bytes, "sample_type");
	attr->read_format = cursor_u64(bytes, "read_format");
	parse_flags(bytes, attr);
	attr->wakeup_events = cursor_u32(bytes, "wakeup_events");
	attr->bp_type = cursor_u32(bytes, "bp_type");
	attr->config1 = cursor_u64(bytes, "config1");
	attr->config2 = cursor_u64(bytes, "config2");
	attr->branch_sample_type = cursor_u64(bytes, "branch_sample_type");
	attr->sample_regs_user = cursor_u64(bytes, "sample_regs_user");
	attr->sample_stack_user = cursor_u32(bytes, "sample_stack_user");
	attr->clockid = cursor_u32(bytes, "clockid");
	attr->sample_regs_intr = cursor_u64(bytes, "sample_regs_intr");
	attr->aux_watermark = cursor_u32(bytes, "aux_watermark");
	attr->sample_max_stack = cursor_u16(bytes, "sample_max_stack");
}

static void set_text(char **slot, const char *text)
{
	if (text && *text)
		free(EXCHANGE(*slot, xstrdup(text)));
}

static void add_id(struct metadata *metadata, struct recorded_event *event, uint64_t id)
{
	char **early_name = map_find_u64(&metadata->name_by_id, id);

	*(struct recorded_event **)map_get_u64(&metadata->event_by_id, id, NULL) = event;
	if (early_name) {
		set_text(&event->name, *early_name);
		free(TAKE(*early_name));
	}
}

int metadata_add_event(struct metadata *metadata, struct cursor attr, struct cursor ids,
		       struct error *err)
{
	if (metadata->events.len == MAX_EVENTS)
		return fail(err, "it has more than the limit of %d events; record fewer at a time",
			    MAX_EVENTS);

	struct recorded_event *event = NEW(struct recorded_event);

	event->index = metadata->events.len;
	vector_add(&metadata->events, event);
	parse_attr(&attr, &event->attr);
	while (cursor_left(&ids) >= sizeof(uint64_t))
		add_id(metadata, event, cursor_u64(&ids, "an id"));
	return 0;
}

struct recorded_event *metadata_event(const struct metadata *metadata, uint64_t id)
{
	if (!id)
		return metadata->events.len ? metadata->events.items[0] : NULL;

	struct recorded_event **event = map_find_u64(&metadata->event_by_id, id);

	return event ? *event : NULL;
}

void metadata_name_event(struct metadata *metadata, uint64_t id, const char *name)
{
	struct recorded_event *event = metadata_event(metadata, id);

	set_text(event ? &event->name : map_get_u64(&metadata->name_by_id, id, NULL), name);
}

static int take_attr(struct metadata *metadata, struct cursor *body, struct error *err)
{
	struct cursor start = *body;

	cursor_u32(&start, "the attr's type");

	uint32_t size = cursor_u32(&start, "the attr's size");
	struct cursor attr = cursor_narrow(
		body, size < PERF_ATTR_SIZE_VER0 ? PERF_ATTR_SIZE_VER0 : size, "the attr");

	return cursor_failed(body) ? 0 : metadata_add_event(metadata, attr, *body, err);
}

static void take_host_note(struct host *host, const struct note *note)
{
	host->by_cgrec = host->has_monotonic_times = true;
	host->reference_clock_ns = note->header.time_ns;
	host->reference_unix_ns = note_number(note, "unix_ns");
	host->hierarchy = note_number(note, "hierarchy");
	host->root_id = note_number(note, "root_id");
	host->per_process = note_number(note, "per_process");
	host->cpus = note_number(note, "cpus");
	set_text(&host->boot_id, note_text(note, "boot_id"));
	set_text(&host->hostname, note_text(note, "hostname"));
	set_text(&host->kernel, note_text(note, "kernel"));
	set_text(&host->arch, note_text(note, "arch"));
	set_text(&host->recorder, note_text(note, "recorder"));
	set_text(&host->command, note_text(note, "command"));
}

/* Notes pass on to the reader's caller, with the body moved up to the note's header. */
static int take_event_update(struct metadata *metadata, struct record *record)
{
	uint64_t kind = cursor_u64(&record->body, "the update's kind");
	uint64_t id = cursor_u64(&record->body, "the event's id");

	if (kind == EVENT_UPDATE_NAME)
		metadata_name_event(metadata, id, cursor_string(&record->body, "the event's name"));
	if (kind != NOTE_KIND)
		return 1;

	struct cursor ahead = record->body;
	struct note note = note_parse(&ahead);

	if (note.header.type == NOTE_HOST && note.header.version <= NOTE_VERSION &&
	    !metadata->host.by_cgrec)
		take_host_note(&metadata->host, &note);
	return 0;
}

/* Ids of events that simpleperf opened after it had written the header. */
static void take_simpleperf_ids(struct metadata *metadata, struct cursor *body)
{
	for (uint64_t left = cursor_u64(body, "the number of ids"); left; left--) {
		uint64_t index = cursor_u64(body, "an event's index");
		uint64_t id = cursor_u64(body, "an event's id");

		if (cursor_failed(body))
			return;
		if (index < metadata->events.len)
			add_id(metadata, metadata->events.items[index], id);
	}
}

static void take_build_id(struct metadata *metadata, struct record *record)
{
	struct build_id_record entry = build_id_record_parse(record->misc, &record->body, true);

	if (!cursor_failed(&record->body) && metadata->sink.build_id)
		metadata->sink.build_id(metadata->sink.context, record->misc, &entry);
}

static void take_feature(struct metadata *metadata, struct record *record)
{
	struct cursor *body = &record->body;
	uint64_t feature = cursor_u64(body, "the feature's number");

	/* The marker after the last feature is empty, and its number depends on perf's version. */
	if (cursor_left(body))
		feature_take(metadata, feature, record->offset, *body);
}

int metadata_take_record(struct metadata *metadata, struct record *record, struct error *err)
{
	struct cursor *body = &record->body;

	switch (record->type) {
	case RECORD_HEADER_ATTR:
		return take_attr(metadata, body, err) < 0 ? -1 : 1;
	case RECORD_EVENT_UPDATE:
		return take_event_update(metadata, record);
	case RECORD_HEADER_FEATURE:
		take_feature(metadata, record);
		return 1;
	case RECORD_SIMPLEPERF_TRACING_DATA:
		cursor_u32(body, "the tracing data's size");
		/* fallthrough */
	case RECORD_HEADER_TRACING_DATA:
		feature_take(metadata, FEATURE_TRACING_DATA, record->offset, *body);
		return 1;
	case RECORD_HEADER_BUILD_ID:
		take_build_id(metadata, record);
		return 1;
	case RECORD_SIMPLEPERF_EVENT_ID:
		take_simpleperf_ids(metadata, body);
		return 1;
	case RECORD_STAT_CONFIG:
		metadata->is_stat = true;
		return 1;
	default:
		return 0;
	}
}
