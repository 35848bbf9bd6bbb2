/* A program that `top` runs beside itself. It gets SIGTERM if we die. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define THIS_PROGRAM "/proc/self/exe"

struct child_streams {
	int input, output, errors; /* an input of -1 is /dev/null */
};

/* Looks `program` up in PATH. If it cannot be run, the child says so and exits with 127. */
pid_t child_start(const char *program, const char *const *argv, struct child_streams streams,
		  struct error *err);

/* Whether it is still running. If not, *pid becomes 0. */
bool child_runs(pid_t *pid);

/* Sends a signal, waits for the end, and sets *pid to 0. Does nothing for a pid of 0 or less. */
void child_stop(pid_t *pid, int signal);
