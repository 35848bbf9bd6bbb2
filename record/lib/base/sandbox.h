/* Confines a forked child that is about to parse files which someone else controls. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct sandbox_limits {
	unsigned int cpu_seconds;
	size_t heap_bytes; /* beyond what the process has already */
};

/* Closes all descriptors but these, standard error included. */
void close_other_descriptors(const int *kept, size_t count);

/*
 * Drops all capabilities and installs a seccomp filter. From then on the process can use the
 * descriptors that it has, manage its memory and exit. Any other system call fails with EPERM.
 */
int sandbox_enter(struct sandbox_limits limits, struct error *err);
