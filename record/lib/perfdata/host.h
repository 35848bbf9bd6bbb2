/* What a recording says about where and how it was made. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Texts are NULL and numbers 0 where the file does not say. */
struct host {
	char *hostname, *kernel, *arch;
	char *recorder, *command;
	uint32_t cpus;

	/* One instant on both clocks. */
	uint64_t reference_unix_ns, reference_clock_ns;
	bool has_monotonic_times; /* the records' clock is CLOCK_MONOTONIC */

	/* When the file was last written; 0 for a stream. */
	uint64_t written_unix_ns;

	/* Only from cgrec's NOTE_HOST. */
	bool by_cgrec;
	char *boot_id;
	uint32_t hierarchy;
	uint64_t root_id;
	bool per_process; /* only given processes were sampled */
};

static inline void host_release(struct host *host)
{
	free(host->hostname);
	free(host->kernel);
	free(host->arch);
	free(host->recorder);
	free(host->command);
	free(host->boot_id);
}
