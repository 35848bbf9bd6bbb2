/* What lies at an address: turns mapping records into spaces, and addresses into places. */
#pragma once

#include "analyze/ingest/tasks.h"
#include "analyze/symbols/symbols.h"

struct mapped_code {
	struct binary_identity identity;
	struct binary *binary; /* NULL until an address lies in it */
};

struct code_map {
	struct symbols *symbols;
	struct map by_identity; /* of struct mapped_code */
	struct map texts;
	struct mapping kernel; /* takes every kernel address that nothing below does */
	struct space *kernel_space; /* modules, BPF programs and trampolines */
	uint64_t nr_changes, nr_kernel_changes;
};

void code_map_init(struct code_map *map, struct symbols *symbols);
void code_map_release(struct code_map *map);

void code_map_add_kernel(struct code_map *map, const struct mmap_record *mmap);
void code_map_add_ksymbol(struct code_map *map, const struct ksymbol_record *ksymbol);
void code_map_add_user(struct code_map *map, struct task *task, const struct mmap_record *mmap,
		       uint64_t time_ns);
/* For each FORK of a process and each exec. `is_new_pid`: it is a real fork. */
void code_map_start_process(struct code_map *map, uint32_t pid, uint64_t time_ns, bool is_new_pid);

/* The space in which to look up a sample's addresses. It stays the task's. */
struct space *code_map_space(struct code_map *map, struct task *task, uint64_t time_ns);

/* `cpumode` is a PERF_RECORD_MISC_* mode; `space` matters for the user's. */
struct place code_map_find(struct code_map *map, const struct space *space, unsigned int cpumode,
			   uint64_t address);
