/* cgrec's command line, checked and with its defaults filled in. Texts point into argv. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vector.h"
#include "procfs/process.h"
#include "record/events/cpus.h"

enum target {
	TARGET_SYSTEM, /* -a, -C alone, or neither target nor command */
	TARGET_CGROUPS, /* -G */
	TARGET_PROCESSES, /* -p, with the children they start from now on */
	TARGET_COMMAND, /* a bare command, with its children */
};

enum call_graph { CALL_GRAPH_AUTO, CALL_GRAPH_FP, CALL_GRAPH_DWARF, CALL_GRAPH_NONE };

/* How much of a series stays. 0 is no limit. */
struct retention {
	uint64_t files, age_ns, bytes;
};

struct options {
	char **argv; /* all of it, for the file's header */
	bool done; /* --help or --version was answered */

	enum target target;
	pid_list pids;
	VECTOR(char *) cgroups; /* as typed */
	cpu_list cpus; /* empty: all */
	char **command; /* or NULL */
	uint64_t duration_ns; /* 0: no limit */

	/* Lists of events are owned; a repeated option adds to its list. */
	char *events; /* NULL: the default */
	uint64_t frequency_hz, period; /* at most one is set; neither: the event's default */
	enum call_graph call_graph;
	uint32_t stack_bytes; /* copied with each sample, for CALL_GRAPH_DWARF */
	uint64_t ring_bytes; /* 0: fitted to the rate */

	const char *output; /* "-" is standard output */
	int zstd_level; /* 0: no compression */
	uint64_t rotate_ns; /* 0: one file */
	struct retention keep;
	uint64_t interval_ns;

	bool no_counters, off_cpu, waits, resources;
	char *counters; /* NULL: the default */
	char *bpf_counter_events; /* NULL: not given; "" selects none */
	uint64_t off_cpu_threshold_ns;

	const char *host_root, *hostname; /* NULL: not given */
	bool no_keep_files;
	uint64_t keep_files_bytes; /* --keep-files-max */
};
