/* Where the bytes of a recording come from. */
#pragma once

#include <stdbool.h>

struct source {
	const char *path; /* "-" is standard input */
	/* The file, if the caller has opened it, since it may be renamed; else 0. */
	int fd;
	/* A pipe, or a file that cgrec is writing. Reading does not wait for its next record. */
	bool is_live;
};
