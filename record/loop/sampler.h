/*
 * The events of a recording, and their rings.
 *
 * The side-band has rings of its own, so that a flood of samples cannot cost the names that all
 * later samples need.
 */
#pragma once

#include "record/loop/duplicates.h"
#include "record/loop/ring.h"
#include "record/session/session.h"

/* How every sample starts. Its cgroup id is its last word, apart from an empty AUX field. */
struct sample_head {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time_ns;
	uint32_t cpu, unused;
};

#define MADE_SAMPLE_FIELDS                                                              \
	(TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
	 PERF_SAMPLE_CGROUP)

struct sampler {
	event_list sampled;
	struct map sampled_by_id; /* of struct event * */
	event_list added; /* whose samples the add-ons make */
	struct event *task_sideband; /* for a recording of tasks, else NULL */
	struct event *system_sideband; /* NULL if such a recording may not have it */
	struct rings sample_rings, sideband_rings;
	uint64_t copies_last_ns; /* as in struct ring_plan */
	struct duplicates duplicates;
	int epoll_fd; /* wakes up for a ring that is filling */
	bool has_cgroup_ids, sees_kernel;
};

/* Parses the events; a mistake shows before anything has been started. */
int sampler_init(struct sampler *sampler, const struct options *options, struct error *err);
void sampler_release(struct sampler *sampler);

/* Opens the events and enables the side-band. */
int sampler_open(struct sampler *sampler, struct session *session, struct error *err);
int sampler_add(struct sampler *sampler, const struct session *session, struct event *added,
		struct error *err);
int sampler_start(const struct sampler *sampler, struct error *err);
void sampler_stop(const struct sampler *sampler);

/* The event of a sample in the rings. NULL for any other record. */
const struct event *sampler_event_of(struct sampler *sampler,
				     const struct perf_event_header *record);

/* Those that one of sampler_events() writes to, or NULL. */
struct rings *sampler_rings_of(struct sampler *sampler, const struct event *event);

/* All events that write to rings, in the file's order. The caller releases the vector alone. */
event_list sampler_events(const struct sampler *sampler);
