#include "record/sideband/cgroups.h"

#include <errno.h>

#include "base/text.h"

struct cgroup_name {
	uint64_t id;
	char *path; /* NULL while unknown */
	bool written, used, sampled;
};

void cgroup_names_init(struct cgroup_names *names, struct session *session)
{
	*names = (struct cgroup_names){ .session = session,
					.current = MAP_OF(struct cgroup_name),
					.previous = MAP_OF(struct cgroup_name) };
	if (session->hierarchy && session->hierarchy->root_id != ROOT_CGROUP_ID)
		names->true_root = hierarchy_open_true_root(session->hierarchy);
}

static void clear_names(struct map *map)
{
	map_for_each(struct cgroup_name, name, map)
		free(name->path);
	map_clear(map);
}

void cgroup_names_release(struct cgroup_names *names)
{
	clear_names(&names->current);
	clear_names(&names->previous);
	vector_release(&names->unnamed);
	hierarchy_free(names->true_root);
	free(names->mount_path);
}

const struct hierarchy *cgroup_names_hierarchy(const struct cgroup_names *names)
{
	return names->true_root ?: names->session->hierarchy;
}

static bool is_confined(const struct cgroup_names *names)
{
	const struct hierarchy *hierarchy = cgroup_names_hierarchy(names);

	return hierarchy && hierarchy->root_id != ROOT_CGROUP_ID;
}

static struct cgroup_name *get_name(struct cgroup_names *names, uint64_t id)
{
	struct cgroup_name *name = map_get_u64(&names->current, id, NULL);

	name->id = id;
	return name;
}

static struct cgroup_name *learn(struct cgroup_names *names, uint64_t id, const char *path)
{
	struct cgroup_name *name = get_name(names, id);

	if (path && !name->path)
		name->path = xstrdup(path);
	return name;
}

static void write_name(struct cgroup_names *names, struct cgroup_name *name, uint64_t time_ns)
{
	if (!name->path || EXCHANGE(name->written, true))
		return;
	writer_synthesize(names->session->writer, PERF_RECORD_CGROUP, 0, &name->id,
			  sizeof(name->id), name->path, time_ns);
	ADDONS_CALL(names->session, cgroup, name->id, name->path);
}

static int visit(void *names, uint64_t id, const char *path)
{
	learn(names, id, path);
	return 0;
}

static void walk(struct cgroup_names *names)
{
	const struct hierarchy *hierarchy = cgroup_names_hierarchy(names);
	struct error err;

	if (hierarchy && hierarchy_walk(hierarchy, "/", visit, names, &err) < 0)
		diagnose(&names->session->diagnostics, "cgroup_walk_failed", AFFECTS_CGROUPS, 1,
			 "%s", err.message);
}

void cgroup_names_prepare(struct cgroup_names *names)
{
	clear_names(&names->previous);
	names->previous = EXCHANGE(names->current, MAP_OF(struct cgroup_name));
	names->nr_sampled = 0;
	walk(names);
	diagnose(&names->session->diagnostics, "cgroups_out_of_sight", AFFECTS_CGROUPS,
		 is_confined(names),
		 "the cgroup mount shows only a subtree: paths start there, and cgroups outside it "
		 "stay unnamed; run with CAP_DAC_READ_SEARCH, or in the host's cgroup namespace");
}

void cgroup_names_write(struct cgroup_names *names)
{
	map_for_each(struct cgroup_name, name, &names->current)
		write_name(names, name, 0);
}

void cgroup_names_rescan(struct cgroup_names *names)
{
	walk(names);
	cgroup_names_write(names);
}

void cgroup_names_use(struct cgroup_names *names, uint64_t id, bool in_sample)
{
	if (!id)
		return;

	struct cgroup_name *name = get_name(names, id);

	if (!EXCHANGE(name->used, true) && !name->path)
		vector_add(&names->unnamed, id);
	if (in_sample && !EXCHANGE(name->sampled, true))
		names->nr_sampled++;
}

void cgroup_names_end_round(struct cgroup_names *names)
{
	const struct hierarchy *hierarchy = cgroup_names_hierarchy(names);
	bool needs_walk = false;

	vector_for_each(id, &names->unnamed) {
		const struct cgroup_name *before = map_find_u64(&names->previous, *id);

		if (get_name(names, *id)->path)
			continue;

		AUTO_FREE char *live = hierarchy ? hierarchy_path_of(hierarchy, *id) : NULL;

		needs_walk |= hierarchy && !live && errno == EPERM && !before;
		write_name(names, learn(names, *id, live ?: before ? before->path : NULL), 0);
	}
	names->unnamed.len = 0;
	if (needs_walk)
		cgroup_names_rescan(names);
}

/* The mount's own path is what precedes the part of a kernel's path that leads to the same id. */
static void find_mount_path(struct cgroup_names *names, uint64_t id, const char *path)
{
	for (const char *tail = path; tail && !names->mount_path; tail = strchr(tail + 1, '/'))
		if (hierarchy_id_of(names->session->hierarchy, tail) == id)
			names->mount_path = xstrndup(path, tail - path);
}

/* A path from the true root as the file has it, or NULL. */
static const char *file_path(struct cgroup_names *names, uint64_t id, const char *path)
{
	/* The kernel says "//enomem" when it could not build the path. */
	if (path[0] != '/' || path[1] == '/')
		return NULL;
	if (!is_confined(names))
		return path;
	find_mount_path(names, id, path);

	const char *below = names->mount_path ? cgroup_path_below(path, names->mount_path) : NULL;

	return below && !*below ? "/" : below;
}

void cgroup_names_add(struct cgroup_names *names, uint64_t id, const char *path,
		      uint64_t created_ns)
{
	write_name(names, learn(names, id, file_path(names, id, path)), created_ns);
}

void cgroup_names_rename(struct cgroup_names *names, uint64_t id, const char *path,
			 uint64_t time_ns)
{
	const char *new_path = file_path(names, id, path);
	SCOPED(vector_release) byte_vector pairs = { 0 };

	if (!new_path)
		return;

	struct cgroup_name *renamed = learn(names, id, new_path);
	AUTO_FREE char *old_path = xstrdup(renamed->path);

	write_name(names, renamed, 0);
	note_add_number(&pairs, "id", id);
	note_add_text(&pairs, "path", new_path);
	writer_note(names->session->writer, NOTE_RENAME, time_ns, pairs.items, pairs.len);
	map_for_each(struct cgroup_name, name, &names->current) {
		/* A smaller id is of an earlier cgroup at that path, or of one of its children. */
		const char *below = name->path && name->id >= id ?
					    cgroup_path_below(name->path, old_path) :
					    NULL;

		if (below)
			free(EXCHANGE(name->path, xasprintf("%s%s", new_path, below)));
	}
}
