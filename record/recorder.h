/*
 * The recording loop's own state, of which add-ons see the session.
 *
 *	recorder.c	from start to end: intervals, files, signals
 *	round.c		one pass over the rings
 *	losses.c	what did not fit into them
 *	session.c	what add-ons and the side-band may ask for
 */
#pragma once

#include "record/output.h"
#include "record/sampler.h"
#include "record/session.h"
#include "record/sideband/cgroups.h"
#include "record/sideband/kernel.h"
#include "record/sideband/mute_ids.h"
#include "record/sideband/processes.h"
#include "record/workload.h"

struct losses {
	uint64_t announced; /* by LOST records in this file */
	uint64_t in_closed_files;
	bool room_is_short; /* as ring_end() said in the last round, */
	bool room_was_short; /* or in any */
	bool sideband_is_stale;
};

struct queued_record {
	uint64_t time_ns;
	size_t offset;
};

struct sampled_process {
	pid_t pid;
	uint64_t cgroup_id, time_ns; /* of its latest sample */
};

/* What a round gathers; kept between rounds for its memory. */
struct round {
	struct map sampled; /* of struct sampled_process, by pid */
	struct sampled_process *latest;
	byte_vector sideband;
	VECTOR(struct queued_record) queue;
};

struct recorder {
	struct session session;
	VECTOR(struct addon *) addons;
	struct workload workload;
	struct sampler sampler;
	struct output output;
	struct file_description description;

	struct processes processes;
	struct cgroup_names cgroup_names;
	struct kernel_text kernel_text;
	struct mute_ids mute_ids;
	struct round round;
	struct losses losses;
	struct map told; /* the names of the diagnostics that the user has seen */

	uint64_t start_ns, file_start_ns, interval_start_ns;
	bool has_stopped;
	uint64_t nr_samples, nr_bytes, nr_files;
	size_t most_cgroups; /* sampled in one file */
};

/* Records, and returns the exit status that the workload calls for, or -1. */
int record(const struct options *options, struct error *err);

#define ADDONS_CALL(recorder, hook, ...)             \
	vector_for_each(called, &(recorder)->addons) \
		if ((*called)->ops->hook)            \
	(*called)->ops->hook(*called, ##__VA_ARGS__)

/*
 * Moves into the file what the rings hold from before `until_ns`. Cutting all rings at one time
 * puts each sample into the same round, and so the same file, as the side-band that explains it.
 */
void round_run(struct recorder *recorder, uint64_t until_ns);
void round_take_messages(struct recorder *recorder);
/* For a sample that is about to be written. */
void round_count_sample(struct recorder *recorder, const struct sample_head *sample);

void losses_count(struct losses *losses, const struct perf_event_header *record);
/* Writes the losses that are known only by asking. Follows a round at once. */
void losses_end_file(struct recorder *recorder);
/* What to say after their number. */
const char *losses_remedy(const struct losses *losses);
