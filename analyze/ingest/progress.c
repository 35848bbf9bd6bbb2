#include "analyze/ingest/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

enum { FIRST_DELAY_MS = 500, DELAY_MS = 100 };

#define ERASE_LINE "\r\033[K"

struct progress progress_begin(void)
{
	uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + FIRST_DELAY_MS * NSEC_PER_MSEC;

	return (struct progress){ .due_ns = isatty(STDERR_FILENO) ? due_ns : 0 };
}

void progress_show(struct progress *progress, uint64_t done, uint64_t total)
{
	if (!progress->due_ns || clock_ns(CLOCK_MONOTONIC) < progress->due_ns)
		return;
	progress->due_ns = clock_ns(CLOCK_MONOTONIC) + DELAY_MS * NSEC_PER_MSEC;
	progress->is_shown = true;
	if (total)
		fprintf(stderr, ERASE_LINE "loading: %.0f%% of %.0f MB", 100.0 * done / total,
			total / 1e6);
	else
		fprintf(stderr, ERASE_LINE "loading: %.1f MB", done / 1e6);
}

void progress_end(struct progress *progress)
{
	if (progress->is_shown)
		fputs(ERASE_LINE, stderr);
	progress->is_shown = false;
}
