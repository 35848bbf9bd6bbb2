/* Processes that were there before the side-band. Whatever vanishes meanwhile is left out. */
#pragma once

#include "base/map.h"
#include "record/options.h"
#include "record/sideband/process.h"

/* False if /proc belongs to another pid namespace, so that its numbers are not the samples'. */
bool procfs_is_ours(void);

/* The caller releases these lists. */
pid_list procfs_processes(void);
pid_list procfs_threads(pid_t pid);

/* The process that a thread belongs to, or 0. */
pid_t procfs_process_of(pid_t tid);

/* What one pass over many processes shares. */
struct procfs_pass {
	bool data_mappings; /* also those of files that hold no code */
	struct map build_ids; /* of struct build_id, by device and inode */
};

/* Fills in a process that has only its pid. */
void procfs_read_process(struct procfs_pass *pass, struct process *process);
