#include "record/loop/target.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "record/sideband/procfs.h"

static int resolve_cpus(struct session *session, struct error *err)
{
	const cpu_list *asked = &session->options->cpus;

	if (cpus_read_online(&session->online_cpus, err) < 0)
		return -1;
	vector_for_each(cpu, &session->online_cpus)
		if (!asked->len || cpus_contain(asked, *cpu))
			vector_add(&session->cpus, *cpu);
	if (!session->cpus.len)
		return fail(err, "none of the CPUs of -C is online; see 'lscpu'");
	if (session->cpus.len < asked->len)
		notice("%zu of the CPUs of -C are offline; they are recorded if they come online",
		       asked->len - session->cpus.len);
	return 0;
}

static int resolve_processes(struct session *session, struct error *err)
{
	const pid_list *asked = &session->options->pids;
	SCOPED(map_clear) struct map seen = MAP_OF(char);

	if (asked->len && !procfs_is_ours())
		return fail(err, "-p needs the /proc of cgrec's own pid namespace; mount it");
	for (size_t i = 0; i < asked->len; i++) {
		pid_t pid = procfs_process_of(asked->items[i]);
		bool is_new;

		if (!pid)
			return fail(err, "there is no process %d", asked->items[i]);
		map_get_u64(&seen, pid, &is_new);
		if (is_new)
			vector_add(&session->pids, pid);
	}
	return 0;
}

/* Takes a path within the hierarchy, or the cgroup's directory. ENOENT if it is neither. */
static int open_cgroup(const struct hierarchy *hierarchy, const char *typed,
		       struct target_cgroup *cgroup, struct error *err)
{
	const char *mount = hierarchy->mount_point;
	AUTO_FREE char *joined =
		xasprintf("%s/%s", mount, cgroup_path_below(typed, mount) ?: typed);
	AUTO_FREE char *directory = realpath(joined, NULL);
	const char *path = directory ? cgroup_path_below(directory, mount) : NULL;

	if (!directory && errno == EACCES)
		return fail_errno(err, "cannot reach cgroup '%s'", typed);
	cgroup->id = path ? hierarchy_id_of(hierarchy, path) : 0;
	if (!cgroup->id) {
		fail(err, "there is no cgroup '%s' under %s, where perf_event is mounted%s", typed,
		     mount, strchr(typed, '/') ? "" : ", and no running unit has that name");
		err->code = ENOENT;
		return -1;
	}
	cgroup->fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cgroup->fd < 0)
		return fail_errno(err, "cannot open cgroup '%s'", typed);
	cgroup->path = xstrdup(*path ? path : "/");
	return 0;
}

/* An event on a cgroup includes its descendants, so one on each of two would sample twice. */
static void add_outermost(struct session *session, struct target_cgroup added)
{
	size_t kept = 0;

	vector_for_each(cgroup, &session->cgroups) {
		if (cgroup_path_below(added.path, cgroup->path)) {
			vector_add(&session->inner_cgroups, added);
			return;
		}
	}
	vector_for_each(cgroup, &session->cgroups) {
		if (cgroup_path_below(cgroup->path, added.path))
			vector_add(&session->inner_cgroups, *cgroup);
		else
			session->cgroups.items[kept++] = *cgroup;
	}
	session->cgroups.len = kept;
	vector_add(&session->cgroups, added);
}

struct unit_search {
	struct session *session;
	const char *name;
	size_t nr_found;
};

/* As for systemctl, a name without a type is that of a service. */
static bool is_unit(const char *folder, const char *name)
{
	static const char *const types[] = { ".service", ".scope", ".slice",
					     ".socket",	 ".mount", ".swap" };
	/* systemd puts this before a name that could clash with one of the kernel's files. */
	const char *rest = text_after(folder + (*folder == '_'), name);

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (text_equal(strrchr(name, '.'), types[i]))
			return text_equal(rest, "");
	return text_equal(rest, ".service");
}

static int add_if_unit(void *context, uint64_t id, const char *path)
{
	struct unit_search *search = context;
	struct target_cgroup cgroup = { 0 };
	struct error ignored;

	(void)id;
	if (is_unit(basename(path), search->name) &&
	    open_cgroup(search->session->hierarchy, path, &cgroup, &ignored) == 0) {
		notice("-G %s: recording %s", search->name, path);
		add_outermost(search->session, cgroup);
		search->nr_found++;
	}
	return 0;
}

/* A unit's name selects every unit that has it, such as those of several users. */
static int add_cgroup(struct session *session, const char *typed, struct error *err)
{
	struct unit_search search = { session, typed, 0 };
	struct target_cgroup cgroup = { 0 };

	if (open_cgroup(session->hierarchy, typed, &cgroup, err) == 0) {
		add_outermost(session, cgroup);
		return 0;
	}
	if (err->code != ENOENT || strchr(typed, '/') ||
	    hierarchy_walk(session->hierarchy, "/", add_if_unit, &search, err) < 0)
		return -1;
	return search.nr_found ? 0 : -1;
}

static int resolve_cgroups(struct session *session, struct error *err)
{
	const struct options *options = session->options;

	session->hierarchy_number = hierarchy_read_number();
	session->hierarchy = hierarchy_open(err);
	if (!session->hierarchy && options->cgroups.len)
		return -1;
	if (!session->hierarchy)
		diagnose(&session->caveats, "no_hierarchy", AFFECTS_CGROUPS, 1,
			 "cgroups that already exist get no names: %s", err->message);
	for (size_t i = 0; i < options->cgroups.len; i++)
		if (add_cgroup(session, options->cgroups.items[i], err) < 0)
			return -1;
	return 0;
}

int target_resolve(struct session *session, struct error *err)
{
	if (resolve_cpus(session, err) < 0 || resolve_processes(session, err) < 0)
		return -1;
	return resolve_cgroups(session, err);
}

static void close_cgroups(target_cgroup_list *cgroups)
{
	vector_for_each(cgroup, cgroups) {
		close(cgroup->fd);
		free(cgroup->path);
	}
	vector_release(cgroups);
}

void target_release(struct session *session)
{
	close_cgroups(&session->cgroups);
	close_cgroups(&session->inner_cgroups);
	vector_release(&session->pids);
	vector_release(&session->cpus);
	vector_release(&session->online_cpus);
	hierarchy_free((struct hierarchy *)session->hierarchy);
}
