/*
 * The kernel's records about tasks, mappings and cgroups. Each parser takes the record after its
 * header and leaves the check of `body` to the caller; texts point into the record.
 */
#pragma once

#include "base/cursor.h"
#include "perfdata/format.h"

struct mmap_record {
	uint32_t pid, tid;
	uint64_t start, len, pgoff;
	/* MMAP2 has either the file's identity or its build id. */
	uint32_t major, minor;
	uint64_t inode, generation;
	struct build_id build_id;
	uint32_t prot, flags; /* as for mmap(); only MMAP2 has them */
	const char *path;
};

struct comm_record {
	uint32_t pid, tid;
	const char *comm;
};

/* FORK and EXIT */
struct task_record {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
};

struct cgroup_record {
	uint64_t id;
	const char *path;
};

struct ksymbol_record {
	uint64_t address;
	uint32_t len;
	uint16_t flags;
	const char *name;
};

/* An entry of the build-id feature, or a RECORD_HEADER_BUILD_ID. */
struct build_id_record {
	struct build_id build_id;
	const char *path;
};

struct mmap_record mmap_record_parse(uint32_t type, uint16_t misc, struct cursor *body);
struct comm_record comm_record_parse(struct cursor *body);
struct task_record task_record_parse(struct cursor *body);
struct cgroup_record cgroup_record_parse(struct cursor *body);
struct ksymbol_record ksymbol_record_parse(struct cursor *body);
struct build_id_record build_id_record_parse(uint16_t misc, struct cursor *body, bool has_pid);

/* A FORK that only describes a process has a time of its own, and the process's birth in its body.
 */
uint64_t task_birth_ns(const struct task_record *fork, uint16_t misc, uint64_t record_ns);

/* Whether no ordinary file is behind a mapping's path, so that code there is a JIT compiler's. */
bool mapping_is_anonymous(const char *path);
