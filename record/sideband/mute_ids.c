#include "record/sideband/mute_ids.h"

#include "base/text.h"

enum { LOOKS_PER_INTERVAL = 64 };

/* Within a cgroup namespace, "/" and "/.." may or may not be the true root. */
static bool is_below_root(const struct hierarchy *hierarchy, pid_t pid)
{
	AUTO_FREE char *path = hierarchy_path_of_process(hierarchy, pid);

	return path && !text_equal(path, "/") && !text_equal(strrchr(path, '/'), "/..");
}

void mute_ids_sampled(struct mute_ids *watch, const struct session *session, pid_t pid,
		      uint64_t cgroup_id, uint64_t time_ns)
{
	watch->ids_speak |= cgroup_id != ROOT_CGROUP_ID;
	if (watch->ids_speak || watch->proven || !session->hierarchy || pid <= 0)
		return;
	if (pid == watch->suspect) {
		watch->proven = time_ns > watch->suspected_ns;
	} else if (!watch->suspect && watch->looks++ < LOOKS_PER_INTERVAL &&
		   is_below_root(session->hierarchy, pid)) {
		watch->suspect = pid;
		watch->suspected_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

void mute_ids_end_interval(struct mute_ids *watch, struct session *session)
{
	diagnose(
		&session->diagnostics, "cgroup_ids_mute", AFFECTS_ALL,
		watch->proven && !watch->ids_speak,
		"the kernel gives the root's id to samples of other cgroups, as it does on a cgroup2 "
		"mount with no controller enabled; write +cpu to the root's "
		"cgroup.subtree_control, then make the cgroups again");
	*watch = (struct mute_ids){ .ids_speak = watch->ids_speak };
}
