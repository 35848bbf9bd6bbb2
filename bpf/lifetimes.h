/* Between lifetimes.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

enum { TRACED_PATH_SIZE = 1024 }; /* the kernel cuts longer paths to fit */

enum cgroup_change_kind { CGROUP_CREATED, CGROUP_REMOVED, CGROUP_RENAMED, CGROUP_EMPTIED };

struct process_end {
	__u64 time_ns, lifetime_ns;
	__u32 wait_status, oom_killed;
	char comm[COMM_SIZE];
};

/* A message ends with its path's NUL. */
struct cgroup_change {
	__u64 time_ns;
	__u64 cgroup_id;
	struct process_end main_process; /* for CGROUP_EMPTIED */
	__u32 kind;
	char path[TRACED_PATH_SIZE];
};
