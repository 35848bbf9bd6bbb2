/* Between disks.bpf.c and its loader. */
#pragma once

#include "bpf/shared.h"

struct disk_key {
	generation_t generation;
	__u32 major, minor, unused;
	__u64 cgroup_id;
};

/* Reads, then writes. */
struct disk_use {
	__u64 bytes[2], requests[2];
};
