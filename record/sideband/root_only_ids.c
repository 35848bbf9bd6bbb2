#include "record/sideband/root_only_ids.h"

#include "base/text.h"

/* Reading /proc costs more than the rest of a round, so a process is checked once an interval. */
static bool may_check(struct root_only_ids *watch, pid_t pid)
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

void root_only_ids_sampled(struct root_only_ids *watch, const struct session *session, pid_t pid,
			   uint64_t cgroup_id, uint64_t time_ns)
{
	watch->has_other_ids |= cgroup_id != ROOT_CGROUP_ID;
	if (watch->has_other_ids || watch->proven || !session->hierarchy || pid <= 0)
		return;
	if (pid == watch->suspect) {
		watch->proven = time_ns > watch->suspected_ns;
	} else if (!watch->suspect && may_check(watch, pid) &&
		   is_below_root(session->hierarchy, pid)) {
		watch->suspect = pid;
		watch->suspected_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

void root_only_ids_end_interval(struct root_only_ids *watch, struct session *session)
{
	diagnose(
		&session->diagnostics, "cgroup_ids_mute", AFFECTS_ALL,
		watch->proven && !watch->has_other_ids,
		"the kernel gives the root's id to samples of other cgroups, as it does on a cgroup2 "
		"mount with no controller enabled; write +cpu to the root's "
		"cgroup.subtree_control, then make the cgroups again");
	/* A new suspect stays for one more interval, since this one may have had only one round. */
	*watch = (struct root_only_ids){ .has_other_ids = watch->has_other_ids,
					 .suspect = watch->nr_looks ? watch->suspect : 0,
					 .suspected_ns = watch->suspected_ns };
}
