/* Samples that carry a copy of the stack. The file gets them with a plain call chain instead. */
#pragma once

#include "record/stacks/stacks.h"

struct sample_finisher {
	struct session *session;
	uint64_t max_kernel_chain; /* kernel.perf_event_max_stack */
	byte_vector parts, record; /* kept between samples for their memory */
	chain_vector chain;
};

void sample_finisher_init(struct sample_finisher *finisher, struct session *session);
void sample_finisher_release(struct sample_finisher *finisher);

/* Writes the sample now, or once its stack is unwound. The record need not last. */
void sample_finish(struct sample_finisher *finisher, const struct perf_event_attr *attr,
		   const struct perf_event_header *record, bool is_hurried);

/* Turns the attr of such samples into the one that describes them in the file. */
void sample_attr_as_written(struct perf_event_attr *attr);
