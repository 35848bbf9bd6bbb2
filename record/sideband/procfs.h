/*
 * Processes that were there before the side-band. Whatever vanishes meanwhile is left out. Only
 * /proc itself is read, and no file that a process has mapped: see build_ids.h for those.
 */
#pragma once

#include "procfs/process.h"
#include "record/sideband/process.h"

/* Fills in a process that has only its pid. `data_too`: also the files that hold no code. */
void procfs_read_process(struct process *process, bool data_too);
