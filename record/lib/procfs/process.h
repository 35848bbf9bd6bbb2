/* What /proc says about a process. One that has gone, or is closed to us, yields nothing. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/vector.h"
#include "perfdata/sideband.h"

typedef VECTOR(pid_t) pid_list;

/* False if /proc belongs to another pid namespace, so that its numbers are not ours. */
bool procfs_is_ours(void);

/* The caller releases these lists. */
pid_list procfs_processes(void);
pid_list procfs_threads(pid_t pid);

/* The process that a thread belongs to, or 0. */
pid_t procfs_process_of(pid_t tid);

/*
 * A thread under which /proc shows the process's memory and root, or 0. That is the pid itself,
 * unless the main thread has exited before the others.
 */
pid_t procfs_live_thread(pid_t pid);

/* From /proc/PID/task/TID/stat. */
struct procfs_thread {
	char comm[16];
	char state; /* R, S, D, Z and so on */
	pid_t parent_pid;
	bool is_kernel_thread;
	unsigned long nr_threads; /* of its process */
	uint64_t start_ns; /* CLOCK_BOOTTIME, rounded down to a tick */
};

bool procfs_read_thread(pid_t pid, pid_t tid, struct procfs_thread *thread);

/* From /proc/PID/status. */
struct procfs_credentials {
	pid_t inner_pid; /* in the process's own pid namespace */
	uid_t file_uid; /* the owner of the files that it creates */
};

bool procfs_read_credentials(pid_t pid, struct procfs_credentials *credentials);

/* A reader of /proc/TID/maps. If `file` is NULL, errno says why, and there are no mappings. */
struct procfs_maps {
	FILE *file;
	char *line;
	size_t room;
};

struct procfs_maps procfs_maps_open(pid_t tid);
void procfs_maps_close(struct procfs_maps *maps);
/* Leaves pid and tid 0. The path is as in the kernel's records, and good until the next call. */
bool procfs_maps_next(struct procfs_maps *maps, struct mmap_record *mapping);
