/* Between lifetimes.bpf.c and its loader. */
#pragma once

#include <linux/types.h>

enum { TRACED_PATH_SIZE = 1024 }; /* the kernel cuts longer paths to fit */

enum cgroup_change_kind { CGROUP_CREATED, CGROUP_REMOVED, CGROUP_RENAMED };

/* A message ends with its path's NUL. */
struct cgroup_change {
	__u64 time_ns;
	__u64 cgroup_id;
	__u32 kind;
	char path[TRACED_PATH_SIZE];
};
