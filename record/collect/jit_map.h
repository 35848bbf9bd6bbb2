/*
 * A process's /tmp/perf-PID.map, in which a JIT compiler names the code that it makes. Both /tmp
 * and PID are as the process sees them. The file may appear late, grow, be written anew, and go
 * with its container, so its directory is held open and it is followed as `tail -F` would.
 */
#pragma once

#include <sys/types.h>

#include "base/diagnostics.h"
#include "record/collect/channel.h"

/* What all maps share. */
struct jit_output {
	struct channel *channel;
	struct diagnostics *diagnostics;
	uint64_t saved_bytes; /* in this file */
};

struct jit_map;

/* NULL if the process is gone, or out of reach. */
struct jit_map *jit_map_open(pid_t pid);
void jit_map_free(struct jit_map *map);

/* Sends a note's worth of the lines that are new. False if there were none. */
bool jit_map_save(struct jit_map *map, struct jit_output *output);

/* For the next file, which needs all lines again. */
void jit_map_rewind(struct jit_map *map);
