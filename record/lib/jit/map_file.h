/*
 * A process's /tmp/perf-PID.map, in which a JIT compiler lists its code as START SIZE NAME. Both
 * /tmp and PID are as the process sees them.
 */
#pragma once

#include <sys/stat.h>

#include "base/lines.h"

/* Takes START and SIZE, and leaves the name. False if this is no such line. */
bool jit_map_take_range(struct line *line, uint64_t *start, uint32_t *size);

/*
 * A hash of the bytes just before `offset`. While it stays the same, the map has only grown; the
 * JVM writes its map anew each time it is asked. Recordings hold these hashes.
 */
uint64_t jit_map_tail(int fd, uint64_t offset);

/* Whether it can have been written by a process that started at this time on the wall clock. */
bool jit_map_is_since(const struct stat *file, uint64_t unix_ns);
/* How much later than its modification time the file may have been written. */
uint64_t jit_map_time_lag_ns(const struct stat *file);
