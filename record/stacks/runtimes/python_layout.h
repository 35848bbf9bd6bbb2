/* Where each version of CPython keeps what the walker reads. */
#pragma once

#include "bpf/python.h"
#include "record/stacks/runtimes/remote.h"

enum { OLDEST_PYTHON = 8, NEWEST_PYTHON = 14 };

/*
 * For a 64-bit Python 3.`minor_version` whose _PyRuntime is at `runtime`. From 3.13 the offsets
 * are those that it publishes there. False if the version is unknown or its offsets are
 * implausible.
 */
bool python_layout_of(unsigned int minor_version, struct remote *remote, uint64_t runtime,
		      struct python_layout *layout);
