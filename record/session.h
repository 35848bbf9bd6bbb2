/*
 * What the recording loop shares with its add-ons: the meters and the collector.
 *
 *	collector_join()	no event, ring or BPF object exists yet, so it may fork
 *	meters_join()		the workload is forked and held; events may be added
 *	begin_file
 *	start			then the workload is released
 *	  record, cgroup, sampled, sample, drained	in each round: at least every ROUND_NS
 *	  flush			at the end of each interval
 *	  begin_file		after a flush, when files rotate
 *	stop, flush, rounds	the workload has ended
 *	finish			then the file is closed
 *	free			also after a failure at any point
 *
 * All of it runs in one thread, which must get back to the rings soon: no hook may block for long.
 * Times are CLOCK_MONOTONIC.
 */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/diagnostics.h"
#include "cgroupfs/hierarchy.h"
#include "perfdata/writer.h"
#include "record/events/event.h"
#include "record/options.h"

#define ROUND_NS (50 * NSEC_PER_MSEC)

struct target_cgroup {
	uint64_t id;
	char *path; /* in the terms of session.hierarchy */
	int fd;
};

typedef VECTOR(struct target_cgroup) target_cgroup_list;

struct session {
	const struct options *options;
	const struct hierarchy *hierarchy; /* NULL if none is mounted */
	unsigned int hierarchy_number; /* known even then */
	cpu_list online_cpus;
	cpu_list cpus; /* those of -C, else all that are online */
	pid_list pids; /* the processes of -p, or the bare command; in cgrec's pid namespace */
	target_cgroup_list cgroups; /* of -G; none lies within another */
	target_cgroup_list inner_cgroups; /* the rest of -G, with any repeats */

	/* Goes into the file and is emptied each interval. The user is shown each name once. */
	struct diagnostics diagnostics;
	/* Those that hold for the whole recording. Each file that begins gets them. */
	struct diagnostics caveats;
	/* From the first begin_file on; each file has its own. */
	struct writer *writer;
	bool file_ends; /* during the last flush of a file */
};

struct addon;
struct sample;

/* Any hook may be NULL. One that fails ends the recording. */
struct addon_ops {
	/* Each file stands alone: say again what later notes rely on. */
	void (*begin_file)(struct addon *addon, uint64_t start_ns);
	int (*start)(struct addon *addon, uint64_t start_ns, struct error *err);

	/* Each COMM, FORK, EXIT and MMAP2 that enters the file, also for what existed before. */
	void (*record)(struct addon *addon, const struct perf_event_header *record);
	/* Once per file for each cgroup that it names, with the path as the file has it. */
	void (*cgroup)(struct addon *addon, uint64_t id, const char *path);
	/* Once per round for each process that had samples, after the round's `record` calls. */
	void (*sampled)(struct addon *addon, pid_t pid, uint64_t cgroup_id);
	/* Each sample of an event that this add-on added. It is not written. */
	void (*sample)(struct addon *addon, const struct sample *sample);
	/* The end of a round: the time to serve a non-blocking descriptor. */
	void (*drained)(struct addon *addon);

	/* Write the interval's rows. Intervals adjoin, and none spans two files. */
	int (*flush)(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err);
	/* Stop measuring. One more flush follows, with the same end_ns. */
	void (*stop)(struct addon *addon, uint64_t end_ns);
	/* The rings are empty for good: the last chance to write, and it may wait. */
	void (*finish)(struct addon *addon);
	void (*free)(struct addon *addon);
};

/* Embed it, and get back with container_of(). */
struct addon {
	const struct addon_ops *ops;
};

void session_add_addon(struct session *session, struct addon *addon);

/*
 * Makes a parsed bpf-output event one of the file's, from meters_join() only. The session opens it
 * system-wide on every online CPU, enables it, and frees it, also on failure; event->fds is then
 * ready for a BPF map. What BPF sends comes to the `sample` hook as raw data.
 */
int session_add_event(struct session *session, struct event *event, struct addon *addon,
		      struct error *err);

/* Makes the `sample` calls that are pending. For the `flush` and `stop` hooks. */
void session_drain(struct session *session);

/* An ordinary sample of such an event. */
struct made_sample {
	uint32_t pid, tid, cpu;
	uint64_t time_ns; /* within the current interval: perf complains of anything older */
	uint64_t period, cgroup_id;
	uint64_t ip;
	bool in_kernel; /* of the ip */
	const uint64_t *chain; /* with its PERF_CONTEXT_* markers */
	size_t chain_len;
};

/* Also sees to it that the file describes the process and names the cgroup. */
void session_write_sample(struct session *session, const struct event *event,
			  const struct made_sample *sample);

/* Call for every id that goes into a note: one that the file has not named is looked up. Cheap. */
void session_use_cgroup(struct session *session, uint64_t id);
/* Names a cgroup by a path from the true root, as tracepoints give it, unless the file has. */
void session_name_cgroup(struct session *session, uint64_t id, const char *path);
/* Writes NOTE_RENAME, and keeps later files right. The path is from the true root. */
void session_rename_cgroup(struct session *session, uint64_t id, const char *path,
			   uint64_t time_ns);

/* For the side-band's tables: these call the add-ons' `record` and `cgroup` hooks. */
void session_announce_record(struct session *session, const struct perf_event_header *record);
void session_announce_cgroup(struct session *session, uint64_t id, const char *path);

static inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record), false);
}
