/*
 * Notices when the cgroup ids in samples say nothing.
 *
 * On a fresh cgroup2 mount the kernel gives every task the root's id, until a controller has been
 * enabled. That looks just like a host where everything runs in the root. The proof is a process
 * that /proc places elsewhere, and that is afterwards still sampled with the root's id.
 */
#pragma once

#include "record/session/session.h"

enum { LOOKS_PER_INTERVAL = 64 };

struct root_only_ids {
	bool has_other_ids; /* a sample had another id than the root's */
	unsigned int nr_looks; /* into /proc, in this interval */
	pid_t looked_at[LOOKS_PER_INTERVAL];
	pid_t suspect;
	uint64_t suspected_ns;
	bool proven;
};

void root_only_ids_sampled(struct root_only_ids *watch, const struct session *session, pid_t pid,
			   uint64_t cgroup_id, uint64_t time_ns);
void root_only_ids_end_interval(struct root_only_ids *watch, struct session *session);
