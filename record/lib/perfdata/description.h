/* What a file that is being written says about itself and its events. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "perfdata/format.h"
#include "perfdata/host.h"

enum {
	WRITTEN_ATTR_SIZE = PERF_ATTR_SIZE_VER7, /* perf 6.1 refuses more */
	/* Of one event in the pipe format, where they must fit one record. */
	MAX_PIPE_IDS = (MAX_RECORD_SIZE - WRITTEN_ATTR_SIZE) / sizeof(uint64_t) - 1,
};

struct written_event {
	const char *name;
	struct perf_event_attr attr;
	VECTOR(uint64_t) ids;
	uint32_t group_size; /* for the leader of a group, itself included; else 0 */
	const char *trace_system, *trace_format; /* of a tracepoint */
};

/* What it points to must outlive the writer. */
struct file_description {
	struct host host; /* reference_clock_ns is the recording's start */
	char *const *argv;
	uint32_t highest_cpu;
	VECTOR(struct written_event) events;
	/* Of uint64_t, or NULL. For each id that came after the header: one of the event's `ids`.
	 */
	const struct map *id_aliases;
	char *trace_header_page, *trace_header_event; /* if there are tracepoints */
	int zstd_level; /* 0: no compression */
};
