/*
 * Makes sure that each file names every cgroup it mentions, once, and all from one root.
 *
 * Names come from a walk when the file begins, then from the kernel's records. An id that has none
 * by the end of a round is looked up: among the live cgroups, then in the previous file's names.
 *
 * The kernel's paths start at the true root, even where our mount shows only a subtree. Then we
 * walk from the true root too, or, if that is forbidden, cut the kernel's paths down to the mount.
 */
#pragma once

#include "record/session/session.h"

struct cgroup_names {
	struct session *session;
	struct hierarchy *true_root; /* if the mount does not show it, but we can reach it */
	char *mount_path; /* from the true root, once we have found it out */
	struct map current, previous; /* of struct cgroup_name by id: this file's, the last one's */
	VECTOR(uint64_t) unnamed; /* ids that this round has used */
	size_t nr_sampled; /* in this file */
};

void cgroup_names_init(struct cgroup_names *names, struct session *session);
void cgroup_names_release(struct cgroup_names *names);

/* The hierarchy whose top the file's paths call "/", or NULL. */
const struct hierarchy *cgroup_names_hierarchy(const struct cgroup_names *names);

/* Walks the tree for the next file, which cgroup_names_write() then writes. */
void cgroup_names_prepare(struct cgroup_names *names);
void cgroup_names_write(struct cgroup_names *names);
/* After side-band was lost. */
void cgroup_names_rescan(struct cgroup_names *names);

void cgroup_names_use(struct cgroup_names *names, uint64_t id, bool in_sample);
void cgroup_names_end_round(struct cgroup_names *names);

/* Both take paths from the true root. A time of creation is 0 if unknown. */
void cgroup_names_add(struct cgroup_names *names, uint64_t id, const char *path,
		      uint64_t created_ns);
void cgroup_names_rename(struct cgroup_names *names, uint64_t id, const char *path,
			 uint64_t time_ns);
