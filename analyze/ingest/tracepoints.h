/*
 * The fields of tracepoint samples, decoded by the formats that the recording itself carries.
 *
 * Formats come from perf's tracing data or one at a time, and are known by their id, which is the
 * config of the event's attr. The first format for an id stays. What cannot be understood, be it a
 * field, a format or the rest of the tracing data, is left out and counted in the diagnostics.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/diagnostics.h"
#include "base/memory.h"

enum { MAX_TRACE_FIELDS = 256 }; /* a kprobe, which has the most, can have 130 */

/* It lasts as long as the set that it was found in. */
struct tracepoint {
	const char *name; /* system:event */
	size_t nr_fields; /* without the common_ ones */
	const char **field_names;
	/* The rest is private. */
	struct tep_handle *tep;
	struct trace_field *fields;
};

struct trace_value {
	enum {
		TRACE_MISSING, /* the field lies outside the raw data */
		TRACE_INTEGER, /* an unsigned one above INT64_MAX is negative */
		TRACE_TEXT, /* an array of char up to its first NUL; no NUL need follow */
		TRACE_BLOB, /* any other array or a struct, in the recorded byte order */
	} type;
	int64_t integer;
	const void *bytes; /* within the raw data */
	size_t size;
};

struct tracepoints *tracepoints_new(struct diagnostics *diagnostics);
void tracepoints_free(struct tracepoints *tracepoints);

/* The body of FEATURE_TRACING_DATA, or what follows a RECORD_HEADER_TRACING_DATA. */
void tracepoints_add_data(struct tracepoints *tracepoints, const void *tracing_data, size_t size);
/* The text of a `format` file in tracefs. `swap`: its samples are in the other byte order. */
void tracepoints_add_format(struct tracepoints *tracepoints, const char *system, const char *format,
			    bool swap);

const struct tracepoint *tracepoints_find(struct tracepoints *tracepoints, uint64_t id);

struct trace_value tracepoint_value(const struct tracepoint *tracepoint, size_t field,
				    const void *raw, size_t raw_size);
