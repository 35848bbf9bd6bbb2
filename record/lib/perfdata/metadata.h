/*
 * What a perf.data says about itself: its events, its host, tracepoint formats and build ids.
 * A seekable file has these in its header and features; in a pipe they are records, anywhere.
 */
#pragma once

#include "base/diagnostics.h"
#include "perfdata/host.h"
#include "perfdata/sideband.h"
#include "perfdata/stream.h"

struct recorded_event {
	struct perf_event_attr attr; /* in our byte order; only what decides layouts and names */
	uint32_t index;
	char *name; /* NULL unless the file names it */
};

/* Takes what is too large to keep here. The bytes are good only during the call. */
struct metadata_sink {
	void *context;
	void (*tracing_data)(void *context, const void *bytes, size_t size);
	void (*build_id)(void *context, uint16_t misc, const struct build_id_record *entry);
};

struct metadata {
	struct host host;
	VECTOR(struct recorded_event *) events;
	bool is_stat; /* written by `perf stat record` */
	bool is_directory_head; /* the records are in the files data.N beside it */

	struct metadata_sink sink;
	struct diagnostics *diagnostics;
	struct map event_by_id;
	struct map name_by_id; /* names that came before their event */
};

void metadata_init(struct metadata *metadata, struct metadata_sink sink,
		   struct diagnostics *diagnostics);
void metadata_release(struct metadata *metadata);

/* Takes an attr of any size and its array of ids. Fails only past MAX_EVENTS. */
int metadata_add_event(struct metadata *metadata, struct cursor attr, struct cursor ids,
		       struct error *err);

/* Id 0, which synthesized records have, stands for the first event. NULL for an unknown id. */
struct recorded_event *metadata_event(const struct metadata *metadata, uint64_t id);

void metadata_name_event(struct metadata *metadata, uint64_t id, const char *name);

/*
 * Takes a record that describes the file, and returns 1; the caller checks record->body. Returns 0
 * for any other record, and -1 past a limit.
 */
int metadata_take_record(struct metadata *metadata, struct record *record, struct error *err);

/* In feature_bodies.c. A feature that is unknown or makes no sense is counted and passed over. */
bool feature_is_used(uint64_t feature);
void feature_take(struct metadata *metadata, uint64_t feature, uint64_t offset, struct cursor body);
