/* Tells when a sampled event had to take turns on a full PMU, which thins its samples. */
#pragma once

#include "record/loop/sampler.h"

struct time_share {
	uint64_t enabled_ns, running_ns;
};

struct thinning {
	VECTOR(struct time_share) before; /* for each sampled event, in the earlier files */
};

/* Reads every descriptor of the hardware events, so it is done once for each file. */
void thinning_end_file(struct thinning *thinning, const struct sampler *sampler,
		       struct session *session);
void thinning_release(struct thinning *thinning);
