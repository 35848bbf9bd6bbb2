/*
 * A round is one pass over the rings: it copies their records to the file, and keeps up the tables
 * from which the file describes processes and cgroups.
 */
#pragma once

#include "record/loop/losses.h"
#include "record/loop/spill.h"
#include "record/sideband/cgroups.h"
#include "record/sideband/processes.h"
#include "record/sideband/root_only_ids.h"
#include "record/stacks/samples.h"

struct queued_record {
	uint64_t time_ns;
	size_t offset;
};

struct sampled_process {
	pid_t pid;
	uint64_t cgroup_id, time_ns; /* of its latest sample */
};

struct round {
	struct session *session;
	struct sampler *sampler;
	struct spills spills;

	/* What all rounds so far have shown. */
	struct processes processes;
	struct cgroup_names cgroup_names; /* the caller sets it up, once the side-band is on */
	struct root_only_ids root_only_ids;
	struct losses losses;
	bool owes_description; /* of all processes, at the end of this interval */
	uint64_t nr_samples;
	uint64_t marked_ns; /* the time of the last round_mark_end() that wrote a mark */

	/* What one round gathers; kept between rounds for its memory. */
	struct map sampled; /* of struct sampled_process, by pid */
	struct sampled_process *latest;
	struct sample_finisher finisher;
	uint64_t start_cpu_ns, looked_ns;
	bool is_hurried;
	byte_vector mended, sideband;
	VECTOR(struct queued_record) queue;
};

void round_init(struct round *round, struct session *session, struct sampler *sampler);
void round_release(struct round *round);

/*
 * Moves into the file what the rings hold from before `until_ns`. Cutting all rings at one time
 * puts each sample into the same round, and so the same file, as the side-band that explains it.
 */
void round_run(struct round *round, uint64_t until_ns);
/* Lets readers sort what came before, unless an add-on has yet to write something older. */
void round_mark_end(struct round *round, uint64_t time_ns);
/* For a sample that is about to be written. */
void round_count_sample(struct round *round, const struct sample_head *sample, uint64_t cgroup_id);
