/* Finds a program's debug file where a debugger in its container would. */
#pragma once

#include <stdbool.h>

#include "record/collect/seeker.h"

struct debug_file {
	int fd; /* -1 if there is none */
	bool is_packaged;
};

/* `fd` is the program, and `path` its path in the seeker's root. */
struct debug_file debug_file_open(int fd, const char *path, const struct seeker *seeker);
