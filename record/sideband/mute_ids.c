#include "record/sideband/mute_ids.h"

#include "base/text.h"

/* A look costs more than all the rest of a round, so a process gets one an interval. */
static bool may_look(struct mute_ids *watch, pid_t pid)
{
	if (watch->nr_looks == LOOKS_PER_INTERVAL)
		return false;
	for (unsigned int i = 0; i < watch->nr_looks; i++)
		if (watch->looked_at[i] == pid)
			return false;
	watch->looked_at[watch->nr_looks++] = pid;
	return true;
}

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
	} else if (!watch->suspect && may_look(watch, pid) &&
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
