/*
 * Notes: what cgrec adds to a perf.data. docs/format.md is the specification.
 *
 * A note is a PERF_RECORD_EVENT_UPDATE of a private kind, which every perf passes over:
 *
 *	perf_event_header | u64 NOTE_KIND | u64 id of a real event | note_header | body | padding
 *
 * A body has one of two shapes, and both can grow without a new version, because readers ignore
 * keys and trailing words that they do not know, and take missing words as 0:
 *
 *	pairs:	key NUL value NUL ...			numbers are decimal text
 *	rows:	u64 start_ns | u64 words per row | rows of u64 words
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "perfdata/format.h"
#include "perfdata/resource_rows.h"

#define NOTE_KIND 0x0000006365726763ULL /* "cgrec" */

enum {
	NOTE_VERSION = 1, /* raised when an old reader would misread a note */
	MAX_NOTE_BODY = 65000,
};

struct note_header {
	uint16_t type, version;
	uint32_t size; /* of the body, without padding */
	uint64_t time_ns; /* CLOCK_MONOTONIC; for rows, the end of their interval */
};

enum note_type {
	/*
	 * Pairs; the first note of every file. Its time is the recording's start.
	 * boot_id, hierarchy (its number in /proc/cgroups; 0 is v2), root_id (the cgroup that the
	 * file's paths call "/"), unix_ns (wall clock at the start), hostname, kernel, arch, cpus,
	 * recorder (name and version), command.
	 */
	NOTE_HOST = 1,
	/* No body; the last note of a complete file. Its time is the recording's end. */
	NOTE_END = 2,
	/* Pairs: name, affects, count (since the last note of that name), detail. */
	NOTE_DIAGNOSTIC = 3,
	/* Pairs: system, format. A file cut short has no feature section to take them from. */
	NOTE_TRACE_FORMAT = 4,
	/* Pairs: index, event, unit (ns or count), method (bpf or perf). Precedes its counts. */
	NOTE_COUNTER = 5,
	NOTE_COUNTS = 6, /* rows of struct count_row */
	NOTE_WAITS = 7, /* rows of struct wait_row */
	NOTE_THROTTLING = 8, /* rows of struct throttling_row */
	NOTE_LIFETIMES = 9, /* rows of struct lifetime_row */
	/* Pairs: id, path. Cgroup v1 only; the descendants' paths change with it. */
	NOTE_RENAME = 10,
	/* Pairs: container_id or pod_uid or both, and those known of container, pod, namespace. */
	NOTE_WORKLOAD = 11,
	/* Pairs: pid (as in the samples), lines (whole lines of its perf-PID.map, in order). */
	NOTE_JIT_MAP = 12,
	/* Pairs: path, major, minor, inode, generation, build_id (hex) of a mapping without one. */
	NOTE_BUILD_ID = 13,
	/* Pairs: file (a number), path, build_id, fingerprint, not_kept. */
	NOTE_FILE = 14,
	NOTE_MAPPINGS = 15, /* rows of struct mapping_row */
	/* Pairs: pid, born_ns, and some of lines, dump, map, map_size and map_tail. */
	NOTE_JIT_CODE = 16,
	/* Pairs: pid (0 for all), start_ns, end_ns. JIT code was not followed during that time. */
	NOTE_JIT_GAP = 17,

	/* No body. The file now has all records up to its time, and all notes about them. */
	NOTE_SETTLED = 19,
	NOTE_SLEEPS = 20, /* rows of struct sleep_row; see sched_rows.h */
	NOTE_WAIT_HISTOGRAM = 21, /* rows of struct wait_bucket_row */

	NOTE_RESOURCES = 30, /* rows of struct resource_row */
	NOTE_IO = 31, /* rows of struct io_row */
	NOTE_OOM_KILLS = 32, /* rows of struct oom_kill_row */
	NOTE_EXITS = 33, /* rows of struct exit_row */

	/* Pairs: id, kind, name, file. A function of a language runtime; see runtime_notes.h. */
	NOTE_RUNTIME_FUNCTION = 40,
	NOTE_RUNTIME_STACK = 41, /* a struct runtime_stack_head and its entries */
};

enum count_flags {
	COUNT_IDLE = 1, /* the idle task's share */
	COUNT_UNTIMED = 2, /* enabled_ns and running_ns are unknown; the value is taken as it is */
};

/* Growth during the interval. Rows never overlap: no row includes another's descendant. */
struct count_row {
	uint64_t cgroup_id;
	uint64_t counter; /* the index of a NOTE_COUNTER */
	uint64_t flags;
	uint64_t value; /* not scaled */
	uint64_t enabled_ns, running_ns; /* running_ns 0: not counted */
};

enum wait_cause { WAIT_QUOTA = 1, WAIT_SELF, WAIT_NEIGHBOUR, WAIT_WAKEUP };

struct wait_row {
	uint64_t cgroup_id;
	uint64_t cause;
	uint64_t other_cgroup_id; /* who held the CPU, for WAIT_NEIGHBOUR. 0: several, or none */
	uint64_t wait_ns;
	uint64_t other_comm[2]; /* the process that held it, if that is in the root cgroup */
};

/* A cgroup's CPU quota at the end of the interval, and the growth of its cpu.stat during it. */
struct throttling_row {
	uint64_t cgroup_id;
	uint64_t quota_ns, period_ns; /* quota_ns 0: no limit */
	uint64_t periods, throttled_periods, throttled_ns;
};

struct lifetime_row {
	uint64_t cgroup_id;
	uint64_t created_ns, removed_ns; /* 0: this row does not say */
};

/* In place of the number of a NOTE_FILE. */
enum { FILE_UNKNOWN, FILE_NOT_ELF };

/* What was behind an MMAP2. One without a time of its own has that of its process's birth. */
struct mapping_row {
	uint64_t pid, start, len, time_ns;
	uint64_t file;
	uint64_t offset; /* in the file */
};

/*
 * A call chain of cgrec's has this marker, with no frame after it, where frames were cut off.
 * To perf it is a change of context that leads nowhere.
 */
#define CONTEXT_CUT ((uint64_t)PERF_CONTEXT_HV)

struct note {
	struct note_header header;
	struct cursor body;
};

/* From an EVENT_UPDATE whose kind and id have been read. The caller checks `record`. */
struct note note_parse(struct cursor *record);

/* Pairs. The value of a key, or NULL; as a number, or 0. */
const char *note_text(const struct note *note, const char *key);
uint64_t note_number(const struct note *note, const char *key);

struct note_rows {
	uint64_t start_ns, end_ns;
	uint64_t row_words;
	struct cursor rest;
};

struct note_rows note_rows(const struct note *note);
/* Fills one of the row structs. False at the end, where the caller checks rows->rest. */
bool note_next_row(struct note_rows *rows, void *row, size_t row_size);
