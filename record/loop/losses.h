/* Counts the records that did not fit into the rings, or never reached them. */
#pragma once

#include "record/loop/sampler.h"

struct losses {
	uint64_t announced; /* by LOST records in this file */
	uint64_t in_closed_files;
	bool room_is_short; /* as ring_end() said in the last round, */
	bool room_was_short; /* or in any */
	bool sideband_is_stale;
};

void losses_count(struct losses *losses, const struct perf_event_header *record);
/* Writes the losses that are known only by asking the kernel. Call it right after a round. */
void losses_end_file(struct losses *losses, const struct sampler *sampler, struct writer *writer,
		     bool has_stopped);
/* What to say after their number. */
const char *losses_remedy(const struct losses *losses);
