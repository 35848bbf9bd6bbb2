/* The raw data of tracepoint samples: into trace_fields, and cgroups' to the registry too. */
#pragma once

#include "analyze/cgroups/registry.h"
#include "analyze/ingest/tracepoints.h"
#include "perfdata/sample.h"

struct trace_samples *trace_samples_new(struct recording *recording, struct tracepoints *formats,
					struct registry *cgroups);
void trace_samples_free(struct trace_samples *traces);

void trace_samples_add(struct trace_samples *traces, uint64_t format_id, int64_t sample_id,
		       const struct sample *sample);
