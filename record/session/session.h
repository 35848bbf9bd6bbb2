/*
 * What the recording loop shares with its add-ons: the meters and the collector.
 *
 *	collector_join()	no event, ring or BPF object exists yet, so it may fork
 *	meters_join()		the workload is forked and held; events may be added
 *	begin_file
 *	start			then the workload is released
 *	  record, cgroup, sampled, drained	in each round: at least every ROUND_NS
 *	  flush			at the end of each interval
 *	  begin_file		after a flush, when files rotate
 *	stop, flush, rounds	the workload has ended
 *	finish			then the file is closed
 *	free			also after a failure at any point
 *
 * All of it runs in one thread, which must get back to the rings soon: no hook may block for long.
 * Times are those of clock_ns(CLOCK_MONOTONIC).
 */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/diagnostics.h"
#include "cgroup/hierarchy.h"
#include "perfdata/writer.h"
#include "record/events/event.h"
#include "record/session/options.h"

#define ROUND_NS (50 * NSEC_PER_MSEC)

struct target_cgroup {
	uint64_t id;
	char *path; /* in the terms of session.hierarchy */
	int fd;
};

typedef VECTOR(struct target_cgroup) target_cgroup_list;

struct addon;
struct bpf_map;
struct session_services;
struct stacks;

struct session {
	const struct options *options;
	const struct hierarchy *hierarchy; /* NULL if none is mounted */
	unsigned int hierarchy_number; /* known even then */
	cpu_list online_cpus; /* now or earlier in the recording; it can grow, as can the next */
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
	/* The previous file's, from a rotation until every add-on is_settled(). Else NULL. */
	struct writer *closing_writer;
	bool file_ends; /* during the last flush of a file */

	struct stacks *stacks; /* the unwinder of --call-graph auto, else NULL */
	uint64_t oldest_held_ns; /* of the samples whose `chain` is still to come, or 0 */
	const struct bpf_map *event_times; /* of bpf/event_time.h, once a meter has loaded it */

	/* Add-ons use these only through the functions below. */
	VECTOR(struct addon *) addons;
	struct session_services *services;
};

/* Any hook may be NULL. One that fails ends the recording. */
struct addon_ops {
	/* Each file stands alone: say again what later notes rely on. */
	void (*begin_file)(struct addon *addon, uint64_t start_ns);
	int (*start)(struct addon *addon, uint64_t start_ns, struct error *err);

	/* Each COMM, FORK, EXIT and MMAP2 that enters the file, also for what existed before. */
	void (*record)(struct addon *addon, const struct perf_event_header *record);
	/* Once per file for each cgroup that it names, with the path as the file has it. */
	void (*cgroup)(struct addon *addon, uint64_t id, const char *path);
	/* Each call of session_use_cgroup(), which shows that the cgroup was active. */
	void (*cgroup_used)(struct addon *addon, uint64_t id);
	/* Once per round for each process that had samples, after the round's `record` calls. */
	void (*sampled)(struct addon *addon, pid_t pid, uint64_t cgroup_id);
	/* For each sample that is written: its chain or else its ip, and any copy of its stack. */
	void (*chain)(struct addon *addon, pid_t pid, const uint64_t *words, size_t count);
	/* The end of a round: the time to serve a non-blocking descriptor. */
	void (*drained)(struct addon *addon);

	/* A CPU of `cpus` is new or back, and the events on it are dead. A failure ends nothing. */
	int (*cpu_online)(struct addon *addon, int cpu, struct error *err);
	/* Whether it has written all its notes about the samples up to that time. */
	bool (*is_settled)(struct addon *addon, uint64_t time_ns);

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
/* Frees the add-ons, the last one first. */
void session_free_addons(struct session *session);

bool session_is_settled(const struct session *session, uint64_t time_ns);

/* Calls a hook that returns nothing, in the order in which the add-ons joined. */
#define ADDONS_CALL(session, hook, ...)             \
	vector_for_each(called, &(session)->addons) \
		if ((*called)->ops->hook)           \
	(*called)->ops->hook(*called, ##__VA_ARGS__)

/*
 * Makes a parsed bpf-output event one of the file's, from meters_join() only. The session opens it
 * for the sake of its ids, and frees it, also on failure. The add-on makes its samples.
 */
int session_add_event(struct session *session, struct event *event, struct error *err);

/* Runs a round, for a `flush` hook that needs the side-band up to the end of its interval. */
void session_drain(struct session *session, uint64_t until_ns);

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

/* Also makes sure that the file describes the process and names the cgroup. */
void session_write_sample(struct session *session, const struct event *event,
			  const struct made_sample *sample);

enum description_source {
	FROM_MEMORY, /* an add-on has missed records */
	FROM_PROC, /* the recorder itself has */
};

/* Has the file describe all processes again, at the end of this interval. */
void session_describe_again(struct session *session, enum description_source source);

/* For a process whose stack goes into a note: the file describes it as if it had been sampled. */
void session_use_process(struct session *session, pid_t pid, uint64_t cgroup_id, uint64_t time_ns);

/* Call for every id that goes into a note: one that the file has not named is looked up. Cheap. */
void session_use_cgroup(struct session *session, uint64_t id);
/* Names a cgroup by a path from the true root, as tracepoints give it, unless the file has. */
void session_name_cgroup(struct session *session, uint64_t id, const char *path);
/* Writes NOTE_RENAME, and keeps later files right. The path is from the true root. */
void session_rename_cgroup(struct session *session, uint64_t id, const char *path,
			   uint64_t time_ns);

/* The loop's side of the functions above, which have the same names. See loop/services.c. */
struct session_services {
	int (*add_event)(struct session_services *services, struct event *event, struct error *err);
	void (*drain)(struct session_services *services, uint64_t until_ns);
	void (*write_sample)(struct session_services *services, const struct event *event,
			     const struct made_sample *sample);
	void (*describe_again)(struct session_services *services, enum description_source source);
	void (*use_process)(struct session_services *services, pid_t pid, uint64_t cgroup_id,
			    uint64_t time_ns);
	void (*use_cgroup)(struct session_services *services, uint64_t id);
	void (*name_cgroup)(struct session_services *services, uint64_t id, const char *path);
	void (*rename_cgroup)(struct session_services *services, uint64_t id, const char *path,
			      uint64_t time_ns);
};

static inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record), false);
}
