#include "analyze/ingest/trace_samples.h"

#include <inttypes.h>

#include "base/text.h"

/* A tracepoint that has had a sample. */
struct traced {
	const struct tracepoint *format;
	int64_t first_field_id;
	bool is_about_cgroups;
	enum cgroup_action action;
};

struct trace_samples {
	struct recording *recording;
	struct tracepoints *formats;
	struct registry *cgroups;
	struct map by_format_id;
	struct inserter *field_rows, *value_rows;
};

struct trace_samples *trace_samples_new(struct recording *recording, struct tracepoints *formats,
					struct registry *cgroups)
{
	struct trace_samples *traces = NEW(struct trace_samples);

	*traces = (struct trace_samples){
		recording,
		formats,
		cgroups,
		MAP_OF(struct traced),
		store_inserter(recording->store, "_field (field_id, recording_id, name)"),
		store_inserter(recording->store, "_field_value (sample_id, field_id, value)"),
	};
	return traces;
}

void trace_samples_free(struct trace_samples *traces)
{
	if (!traces)
		return;
	map_clear(&traces->by_format_id);
	free(traces);
}

static void introduce(struct trace_samples *traces, struct traced *traced)
{
	static const char *const cgroup_tracepoints[] = {
		[CGROUP_MKDIR] = "cgroup:cgroup_mkdir",
		[CGROUP_RMDIR] = "cgroup:cgroup_rmdir",
		[CGROUP_RENAME] = "cgroup:cgroup_rename",
	};
	struct recording *recording = traces->recording;

	traced->first_field_id = recording->next.field;
	for (size_t i = 0; i < traced->format->nr_fields; i++)
		INSERT(traces->field_rows, int_cell(recording->next.field++),
		       int_cell(recording->id), text_cell(traced->format->field_names[i]));
	for (size_t i = 0; i < ARRAY_SIZE(cgroup_tracepoints); i++) {
		if (text_equal(traced->format->name, cgroup_tracepoints[i])) {
			traced->is_about_cgroups = true;
			traced->action = i;
		}
	}
}

static struct trace_value named_value(const struct tracepoint *format, const char *name,
				      const struct sample *sample)
{
	for (size_t i = 0; i < format->nr_fields; i++)
		if (text_equal(format->field_names[i], name))
			return tracepoint_value(format, i, sample->raw, sample->raw_size);
	return (struct trace_value){ .type = TRACE_MISSING };
}

static void tell_registry(struct trace_samples *traces, const struct traced *traced,
			  const struct sample *sample)
{
	struct trace_value root = named_value(traced->format, "root", sample);
	struct trace_value id = named_value(traced->format, "id", sample);
	struct trace_value path = named_value(traced->format, "path", sample);

	if (root.type != TRACE_INTEGER || id.type != TRACE_INTEGER || path.type != TRACE_TEXT)
		return;

	AUTO_FREE char *text = xstrndup(path.bytes, path.size);

	registry_trace(traces->cgroups, (struct cgroup_trace){ traced->action, root.integer,
							       id.integer, sample->time, text });
}

static struct cell cell_of(struct trace_value value)
{
	if (value.type == TRACE_MISSING || value.type == TRACE_INTEGER)
		return int_cell_if(value.type == TRACE_INTEGER, value.integer);
	return bytes_cell(value.type == TRACE_TEXT ? SQLITE_TEXT : SQLITE_BLOB, value.bytes,
			  value.size);
}

void trace_samples_add(struct trace_samples *traces, uint64_t format_id, int64_t sample_id,
		       const struct sample *sample)
{
	struct diagnostics *diagnostics = &traces->recording->diagnostics;
	struct traced *traced = map_get_u64(&traces->by_format_id, format_id, NULL);

	if (!traced->format) {
		traced->format = tracepoints_find(traces->formats, format_id);
		if (!traced->format) {
			diagnose(
				diagnostics, "trace_format_missing", AFFECTS_NOTHING, 1,
				"these samples have no rows in trace_fields: the file lacks the format of tracepoint %" PRIu64
				", which perf writes only when it ends normally",
				format_id);
			return;
		}
		introduce(traces, traced);
	}
	for (size_t i = 0; i < traced->format->nr_fields; i++) {
		struct trace_value value =
			tracepoint_value(traced->format, i, sample->raw, sample->raw_size);

		if (value.type == TRACE_MISSING)
			diagnose(diagnostics, "trace_fields_missing", AFFECTS_NOTHING, 1,
				 "these values are NULL: %s of %s lies outside its sample's data",
				 traced->format->field_names[i], traced->format->name);
		INSERT(traces->value_rows, int_cell(sample_id),
		       int_cell(traced->first_field_id + i), cell_of(value));
	}
	if (traced->is_about_cgroups)
		tell_registry(traces, traced, sample);
}
