/* What all files of a recording say about themselves. */
#pragma once

#include "record/loop/sampler.h"

/* `hierarchy`, which may be NULL, is the one whose top the paths call "/". */
void header_describe(struct file_description *description, const struct session *session,
		     const struct sampler *sampler, const struct hierarchy *hierarchy);
void header_set_start(struct file_description *description, uint64_t start_ns);
void header_release(struct file_description *description);
