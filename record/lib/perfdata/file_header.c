#include "perfdata/file_header.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "perfdata/read_limits.h"

enum {
	SECTION_SIZE = sizeof(struct file_section),
	HEADER_SIZE_WITHOUT_FEATURES = offsetof(struct file_header, features),
	MAX_ATTR_SIZE = 4096, /* the kernel's own limit */
};

struct header_reader {
	int fd;
	uint64_t file_size;
	uint64_t end; /* of the last feature */
	struct file_header header;
	struct metadata *metadata;
	struct file_layout *layout;
};

static struct file_section parse_section(struct cursor *bytes)
{
	struct file_section section;

	section.offset = cursor_u64(bytes, "a section's offset");
	section.size = cursor_u64(bytes, "a section's size");
	return section;
}

static bool lies_within(const struct header_reader *reader, struct file_section section)
{
	return section.offset <= reader->file_size &&
	       section.size <= reader->file_size - section.offset;
}

static void *read_section(const struct header_reader *reader, struct file_section section,
			  const char *what, struct error *err)
{
	if (!lies_within(reader, section)) {
		fail(err, "the file ends at 0x%" PRIx64 ", before the end of %s", reader->file_size,
		     what);
		return NULL;
	}
	if (section.size > MAX_SECTION_SIZE) {
		fail(err, "%s is past the limit of %d bytes", what, MAX_SECTION_SIZE);
		return NULL;
	}

	AUTO_FREE void *bytes = xcalloc(section.size, 1);
	ssize_t got = pread(reader->fd, bytes, section.size, section.offset);

	if (got == (ssize_t)section.size)
		return TAKE(bytes);
	fail(err, "cannot read %s: %s", what, got < 0 ? strerror(errno) : "the file shrank");
	return NULL;
}

static bool has_feature(const struct file_header *header, unsigned int feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

/*
 * The bitmap is an array of the writer's longs, whose size the file does not state. It matters only
 * in a big-endian file, where the host name's bit shows which reading is right. The oldest files
 * have no feature but build ids.
 */
static void parse_bitmap(struct cursor bytes, struct file_header *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = cursor_u64(&bytes, "the feature bitmap");

	bool is_exchanged =
		!has_feature(header, FEATURE_HOSTNAME) &&
		(has_feature(header, FEATURE_HOSTNAME + 32) || !(uint32_t)header->features[0]);

	if (!is_exchanged || bytes.swap == (BYTE_ORDER == BIG_ENDIAN))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static int read_fixed_part(struct header_reader *reader, struct error *err)
{
	struct file_header *header = &reader->header;
	struct file_section start = { 0, MIN(sizeof(*header), reader->file_size) };
	AUTO_FREE void *raw = read_section(reader, start, "the header", err);

	if (!raw)
		return -1;

	struct cursor bytes = cursor_over(raw, start.size, reader->layout->swap);

	header->magic = cursor_u64(&bytes, "the magic");
	header->size = cursor_u64(&bytes, "the header's size");
	header->attr_size = cursor_u64(&bytes, "the size of an attr");
	header->attrs = parse_section(&bytes);
	header->data = parse_section(&bytes);
	header->event_types = parse_section(&bytes);
	if (cursor_failed(&bytes) || (header->size == sizeof(*header) && start.size < header->size))
		return fail(err, "the file ends at 0x%" PRIx64 ", within its header", start.size);
	if (header->size == sizeof(*header))
		parse_bitmap(bytes, header);
	else if (header->size != HEADER_SIZE_WITHOUT_FEATURES)
		return fail(err, "the header claims the unknown size %" PRIu64, header->size);
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    header->attr_size > MAX_ATTR_SIZE + SECTION_SIZE)
		return fail(err, "the header claims attrs of %" PRIu64 " bytes", header->attr_size);
	if (header->attrs.size < header->attr_size)
		return fail(err, "the header lists no events");
	return 0;
}

static int read_events(struct header_reader *reader, struct error *err)
{
	const struct file_header *header = &reader->header;
	bool swap = reader->layout->swap;
	AUTO_FREE void *table = read_section(reader, header->attrs, "the list of events", err);
	struct cursor entries = cursor_over(table, table ? header->attrs.size : 0, swap);
	uint64_t id_bytes = 0;

	if (!table)
		return -1;
	while (cursor_left(&entries) >= header->attr_size) {
		struct cursor attr =
			cursor_narrow(&entries, header->attr_size - SECTION_SIZE, "an attr");
		struct file_section section = parse_section(&entries);
		AUTO_FREE void *ids = read_section(reader, section, "an event's ids", err);

		if (!ids)
			return -1;
		id_bytes += section.size;
		if (id_bytes > reader->file_size)
			return fail(err, "the events' lists of ids overlap");
		if (metadata_add_event(reader->metadata, attr, cursor_over(ids, section.size, swap),
				       err))
			return -1;
	}
	return 0;
}

/* Keeps the first cause. */
static void note_damage(struct file_layout *layout, uint64_t offset, const struct error *cause)
{
	if (layout->is_damaged)
		return;
	layout->is_damaged = true;
	layout->damage_offset = offset;
	layout->damage = *cause;
}

static int read_feature(struct header_reader *reader, unsigned int feature, uint64_t entry_offset,
			struct error *err)
{
	bool swap = reader->layout->swap;
	struct file_section place = { entry_offset, SECTION_SIZE };
	AUTO_FREE void *entry = read_section(reader, place, "the table of features", err);

	if (!entry)
		return -1;

	struct cursor bytes = cursor_over(entry, SECTION_SIZE, swap);
	struct file_section section = parse_section(&bytes);

	/* Even a feature of no use shows whether the file is whole. */
	if (lies_within(reader, section)) {
		reader->end = MAX(reader->end, section.offset + section.size);
		if (!feature_is_used(feature))
			section.size = 0;
	}

	AUTO_FREE void *body = read_section(reader, section, "a header feature", err);

	if (!body)
		return -1;
	feature_take(reader->metadata, feature, section.offset,
		     cursor_over(body, section.size, swap));
	return 0;
}

static void read_features(struct header_reader *reader)
{
	uint64_t entry_offset = reader->header.data.offset + reader->header.data.size;
	struct error cause;

	for (unsigned int feature = 0; feature < NR_FEATURE_BITS; feature++) {
		if (!has_feature(&reader->header, feature))
			continue;
		reader->layout->has_features = true;
		if (read_feature(reader, feature, entry_offset, &cause))
			note_damage(reader->layout, entry_offset, &cause);
		entry_offset += SECTION_SIZE;
	}
}

/* As after `cat a.data b.data`. Other bytes after the end are allowed. */
static void check_nothing_follows(struct header_reader *reader)
{
	struct file_section place = { reader->end, sizeof(uint64_t) };
	struct error cause;
	AUTO_FREE void *next = read_section(reader, place, "what follows", &cause);
	struct cursor bytes = cursor_over(next, next ? place.size : 0, reader->layout->swap);

	if (!reader->end || cursor_u64(&bytes, "the magic") != PERF_MAGIC)
		return;
	fail(&cause, SECOND_RECORDING);
	note_damage(reader->layout, reader->end, &cause);
}

/* A recorder that is killed leaves the size 0, and feature bits without a table. */
static bool was_left_unfinished(const struct header_reader *reader)
{
	const struct file_header *header = &reader->header;
	struct file_section place = { header->data.offset, SECTION_SIZE };
	struct error ignored;

	if (header->data.size)
		return false;

	AUTO_FREE void *entry = read_section(reader, place, "the first feature", &ignored);
	struct cursor bytes = cursor_over(entry, entry ? SECTION_SIZE : 0, reader->layout->swap);
	struct file_section first = parse_section(&bytes);

	/* A record's header, taken for an offset, has its size in the top bits. */
	return !entry || first.offset <= place.offset || !lies_within(reader, first) ||
	       !has_feature(header, FEATURE_HOSTNAME);
}

int file_header_read(int fd, uint64_t file_size, struct metadata *metadata,
		     struct file_layout *layout, struct error *err)
{
	struct header_reader reader = { fd, file_size, .metadata = metadata, .layout = layout };
	struct error cause;

	if (read_fixed_part(&reader, err) || read_events(&reader, err))
		return -1;
	layout->data = reader.header.data;
	if (layout->data.offset > file_size)
		return fail(err, "the file ends at 0x%" PRIx64 ", before its first record",
			    file_size);

	if (layout->is_growing) {
		layout->data.size = UINT64_MAX - layout->data.offset;
		return 0;
	}
	if (was_left_unfinished(&reader)) {
		fail(&cause, "the recorder was killed, or is still running");
	} else if (!lies_within(&reader, layout->data)) {
		fail(&cause, "the file is cut short: %" PRIu64 " bytes of records are missing",
		     layout->data.size - (file_size - layout->data.offset));
	} else {
		read_features(&reader);
		check_nothing_follows(&reader);
		return 0;
	}
	note_damage(layout, file_size, &cause);
	layout->lacks_end = true;
	layout->data.size = file_size - layout->data.offset;
	return 0;
}
