/* A line on the terminal that shows how far a long load has come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t due_ns; /* 0 if standard error is no terminal */
	bool is_shown;
};

struct progress progress_begin(void);
/* In bytes; the total is 0 if it is unknown. */
void progress_show(struct progress *progress, uint64_t done, uint64_t total);
/* Erases the line. */
void progress_end(struct progress *progress);
