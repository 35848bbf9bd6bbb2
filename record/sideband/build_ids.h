/*
 * Build ids for mappings that were read from /proc, so that perf finds their files in its cache.
 *
 * The files may lie on a FUSE or NFS mount that hangs, so a child process reads them. If it stalls,
 * the files of that device stay without ids, and the collector finds them later if it can.
 */
#pragma once

#include "base/map.h"

/* Takes a map of struct process. This waits, so it is only for the time before sampling starts. */
void build_ids_fill_in(struct map *processes);
