#include "analyze/ingest/tracepoints.h"

#include <limits.h>
#include <traceevent/event-parse.h>

#include "analyze/ingest/tracepoint_format.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"
#include "perfdata/format.h"

enum {
	MAX_TRACEPOINT_ID = UINT16_MAX, /* the kernel keeps it in common_type */
	MAX_EVENT_NAME = 1024,
};

struct trace_field {
	struct tep_format_field *format;
	int type; /* of its struct trace_value */
};

struct tracepoints {
	struct diagnostics *diagnostics;
	struct map by_id; /* of struct tracepoint */
	struct map names;
};

struct tracepoints *tracepoints_new(struct diagnostics *diagnostics)
{
	struct tracepoints *tracepoints = NEW(struct tracepoints);

	tep_set_loglevel(TEP_LOG_NONE);
	tracepoints->diagnostics = diagnostics;
	tracepoints->by_id = MAP_OF(struct tracepoint);
	tracepoints->names = MAP_OF(char);
	return tracepoints;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	map_for_each(struct tracepoint, tracepoint, &tracepoints->by_id) {
		tep_free(tracepoint->tep);
		free(tracepoint->fields);
		free(tracepoint->field_names);
	}
	map_clear(&tracepoints->by_id);
	map_clear(&tracepoints->names);
	free(tracepoints);
}

const struct tracepoint *tracepoints_find(struct tracepoints *tracepoints, uint64_t id)
{
	return map_find_u64(&tracepoints->by_id, id);
}

static void diagnose_field(struct tracepoints *tracepoints, const char *name, const char *line)
{
	diagnose(tracepoints->diagnostics, "undecodable_trace_fields", AFFECTS_SAMPLES, 1,
		 "the format of %s has a field that is malformed, or more than %d; "
		 "trace_fields lacks \"%.80s\"",
		 name, MAX_TRACE_FIELDS, line);
}

/* A format with nothing in it but the sound fields among `lines`. The caller frees it. */
static char *restate_format(struct tracepoints *tracepoints, const char *name, char *lines)
{
	size_t size, nr_fields = 0;
	char *format, *line;
	FILE *out = open_memstream(&format, &size);

	if (!out)
		out_of_memory();
	fputs("name: event\nID: 1\nformat:\n\n", out);
	while ((line = strsep(&lines, "\n")) && !text_after(line, "print fmt:")) {
		line += strspn(line, " \t");
		if (!*line || text_equal(line, "format:"))
			continue;
		if (nr_fields < MAX_TRACE_FIELDS && trace_field_restate(out, line))
			nr_fields++;
		else
			diagnose_field(tracepoints, name, line);
	}
	fputs("\nprint fmt: \"\"\n", out);
	if (fclose(out))
		out_of_memory();
	return format;
}

/* The library takes arrays of u8 for strings too, but those hold addresses and the like. */
static bool is_text(const struct tep_format_field *field)
{
	const char *last_word = strrchr(field->type, ' ');

	last_word = last_word ? last_word + 1 : field->type;
	return (text_equal(last_word, "char[]") || text_equal(last_word, "char")) &&
	       !strstr(field->type, "signed");
}

static bool is_integer_size(int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static int type_of(const struct tep_format_field *field)
{
	if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
	    !is_integer_size(field->size))
		return is_text(field) ? TRACE_TEXT : TRACE_BLOB;
	return TRACE_INTEGER;
}

static void parse_fields(struct tracepoints *tracepoints, struct tracepoint *tracepoint,
			 char *lines, bool swap)
{
	AUTO_FREE char *format = restate_format(tracepoints, tracepoint->name, lines);
	struct tep_event *event;

	/* A handle each, since adding an event to one takes time in proportion to those it has. */
	tracepoint->tep = tep_alloc();
	if (!tracepoint->tep)
		out_of_memory();
	tep_set_file_bigendian(tracepoint->tep,
			       tep_is_bigendian() != swap ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (tep_parse_format(tracepoint->tep, &event, format, strlen(format), "")) {
		diagnose(tracepoints->diagnostics, "damaged_trace_formats", AFFECTS_SAMPLES, 1,
			 "libtraceevent refuses the format of %s; its samples have no trace_fields",
			 tracepoint->name);
		return;
	}
	tracepoint->fields = xcalloc(event->format.nr_fields, sizeof(*tracepoint->fields));
	tracepoint->field_names = xcalloc(event->format.nr_fields, sizeof(char *));
	for (struct tep_format_field *field = event->format.fields; field; field = field->next) {
		if (text_after(field->name, "common_"))
			continue;
		if (field->flags & TEP_FIELD_IS_DYNAMIC && field->size != sizeof(uint32_t)) {
			diagnose_field(tracepoints, tracepoint->name, field->name);
			continue;
		}
		tracepoint->field_names[tracepoint->nr_fields] = field->name;
		tracepoint->fields[tracepoint->nr_fields++] =
			(struct trace_field){ field, type_of(field) };
	}
}

/* Takes the next line, and returns what follows `label` in it, or "". */
static const char *take_labelled(char **lines, const char *label)
{
	return text_after(strsep(lines, "\n") ?: "", label) ?: "";
}

void tracepoints_add_format(struct tracepoints *tracepoints, const char *system, const char *format,
			    bool swap)
{
	AUTO_FREE char *copy = xstrdup(format);
	AUTO_FREE char *name = NULL;
	char *lines = copy;
	const char *event = take_labelled(&lines, "name: ");
	struct tracepoint *tracepoint;
	uint64_t id;
	bool added;

	if (!*event || strlen(event) > MAX_EVENT_NAME || strnlen(system, NAME_MAX + 1) > NAME_MAX ||
	    !text_to_u64(take_labelled(&lines, "ID: "), &id) || id > MAX_TRACEPOINT_ID) {
		diagnose(tracepoints->diagnostics, "damaged_trace_formats", AFFECTS_SAMPLES, 1,
			 "a tracepoint's format in the system \"%.80s\" has no valid name or id; "
			 "its samples have no trace_fields",
			 system);
		return;
	}
	tracepoint = map_get_u64(&tracepoints->by_id, id, &added);
	if (!added)
		return;
	name = xasprintf("%s:%s", system, event);
	tracepoint->name = map_intern(&tracepoints->names, name);
	parse_fields(tracepoints, tracepoint, lines, swap);
}

static void add_formats(struct tracepoints *tracepoints, struct cursor *data, const char *system)
{
	for (uint32_t left = cursor_u32(data, "number of formats"); left; left--) {
		uint64_t size = cursor_u64(data, "size of a format");
		const char *text = cursor_bytes(data, size, "format");
		AUTO_FREE char *format = NULL;

		if (cursor_failed(data))
			return;
		format = xstrndup(text, size);
		tracepoints_add_format(tracepoints, system, format, data->swap);
	}
}

static int read_tracing_data(struct tracepoints *tracepoints, struct cursor *data,
			     struct error *err)
{
	const size_t magic_size = strlen(TRACING_DATA_MAGIC);
	const void *magic = cursor_bytes(data, magic_size, "magic");

	if (!magic || memcmp(magic, TRACING_DATA_MAGIC, magic_size) != 0)
		return fail(err, "it does not start with its magic");
	cursor_string(data, "version");
	data->swap = !!cursor_u8(data, "byte order") != tep_is_bigendian();
	cursor_u8(data, "size of long");
	cursor_u32(data, "page size");
	/* header_page and header_event describe ftrace's ring, which samples never pass through. */
	for (int i = 0; i < 2; i++) {
		cursor_string(data, "name of a header");
		cursor_bytes(data, cursor_u64(data, "size of a header"), "header");
	}
	add_formats(tracepoints, data, "ftrace");
	for (uint32_t left = cursor_u32(data, "number of systems"); left && !cursor_failed(data);
	     left--)
		add_formats(tracepoints, data, cursor_string(data, "name of a system"));
	return cursor_check(data, err);
}

void tracepoints_add_data(struct tracepoints *tracepoints, const void *tracing_data, size_t size)
{
	struct cursor data = cursor_over(tracing_data, size, false);
	struct error err;

	if (read_tracing_data(tracepoints, &data, &err) < 0)
		diagnose(tracepoints->diagnostics, "damaged_tracing_data", AFFECTS_SAMPLES, 1,
			 "at byte %zu of the tracing data: %s; samples may lack trace_fields",
			 cursor_failed(&data) ? size - data.had : 0, err.message);
}

static int64_t read_integer(const struct tep_format_field *field, const void *bytes)
{
	uint64_t bits = tep_read_number(field->event->tep, bytes, field->size);

	switch (field->flags & TEP_FIELD_IS_SIGNED ? field->size : 0) {
	case 1:
		return (int8_t)bits;
	case 2:
		return (int16_t)bits;
	case 4:
		return (int32_t)bits;
	default:
		return (int64_t)bits;
	}
}

struct trace_value tracepoint_value(const struct tracepoint *tracepoint, size_t field,
				    const void *raw, size_t raw_size)
{
	const struct tep_format_field *format = tracepoint->fields[field].format;
	struct trace_value value = { .type = tracepoint->fields[field].type, .size = format->size };
	struct cursor data = cursor_over(raw, raw_size, false);
	size_t offset = format->offset;

	if (format->flags & TEP_FIELD_IS_DYNAMIC && offset + value.size <= raw_size) {
		uint32_t location = read_integer(format, data.next + offset);
		size_t base = format->flags & TEP_FIELD_IS_RELATIVE ? offset + value.size : 0;

		offset = base + (location & 0xffff);
		value.size = location >> 16;
	}
	cursor_bytes(&data, offset, "offset");
	if (!format->size) /* a flexible array */
		value.size = cursor_left(&data);
	value.bytes = cursor_bytes(&data, value.size, "field");
	if (cursor_failed(&data))
		value.type = TRACE_MISSING;
	else if (value.type == TRACE_TEXT)
		value.size = strnlen(value.bytes, value.size);
	else if (value.type == TRACE_INTEGER)
		value.integer = read_integer(format, value.bytes);
	return value;
}
