/* The rows of the notes about resources and deaths. docs/format.md is the specification. */
#pragma once

#include <stdint.h>

/* The order is part of the file format. Names and units are those of cgroup v2. */
enum resource {
	/* Levels at the end of the interval, in bytes. */
	RESOURCE_MEMORY_CURRENT,
	RESOURCE_MEMORY_MAX,
	RESOURCE_MEMORY_HIGH,
	RESOURCE_MEMORY_SWAP,
	RESOURCE_MEMORY_ANON,
	RESOURCE_MEMORY_FILE,
	/* Growth during the interval: pages, events, and microseconds of pressure. */
	RESOURCE_PGSCAN,
	RESOURCE_PGSTEAL,
	RESOURCE_REFAULT_ANON,
	RESOURCE_REFAULT_FILE,
	RESOURCE_PGMAJFAULT,
	RESOURCE_EVENTS_HIGH,
	RESOURCE_EVENTS_MAX,
	RESOURCE_EVENTS_OOM,
	RESOURCE_EVENTS_OOM_KILL,
	RESOURCE_CPU_SOME,
	RESOURCE_CPU_FULL,
	RESOURCE_MEMORY_SOME,
	RESOURCE_MEMORY_FULL,
	RESOURCE_IO_SOME,
	RESOURCE_IO_FULL,
	NR_RESOURCES,
};

/* For a figure that the host lacks, and for a limit that is not set. */
#define RESOURCE_ABSENT UINT64_MAX

/* Like the kernel's files, a row includes the cgroup's descendants. */
struct resource_row {
	uint64_t cgroup_id;
	uint64_t values[NR_RESOURCES];
};

enum io_figure { IO_READ_BYTES, IO_WRITTEN_BYTES, IO_READS, IO_WRITES, NR_IO_FIGURES };

/* Growth during the interval, descendants included. */
struct io_row {
	uint64_t cgroup_id;
	uint64_t major, minor;
	uint64_t values[NR_IO_FIGURES];
};

struct oom_kill_row {
	uint64_t cgroup_id; /* the victim's */
	uint64_t time_ns;
	uint64_t pid; /* 0 outside cgrec's pid namespace */
	uint64_t comm[2]; /* see comm_to_words() */
	uint64_t limit_cgroup_id; /* 0 if unknown */
	uint64_t limit_bytes; /* 0: no cgroup was at its limit, so the host ran out of memory */
	uint64_t used_bytes; /* by the victim's cgroup; 0 if unknown */
};

/* How the main process of a cgroup that became empty had ended. */
struct exit_row {
	uint64_t cgroup_id;
	uint64_t time_ns;
	uint64_t comm[2];
	uint64_t wait_status; /* as wait(2) gives it */
	uint64_t oom_killed;
};
