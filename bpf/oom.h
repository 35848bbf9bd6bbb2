/* Between oom.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

struct oom_kill {
	__u64 time_ns;
	__u64 cgroup_id, limit_cgroup_id;
	__u64 limit_pages, used_pages;
	__u32 pid;
	char comm[COMM_SIZE];
};
