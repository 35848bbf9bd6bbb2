#include "analyze/cgroups/resolver.h"

#include <inttypes.h>

#include "analyze/store/owners.h"
#include "base/text.h"
#include "perfdata/read_limits.h"

struct resolver {
	struct registry *registry;
	const struct host *host;
	/* Oldest first, and so parents before their children. */
	VECTOR(struct cgroup *) cgroups;
	/* The cgroup that the file calls "/", if that is not the hierarchy's root. */
	const struct cgroup *false_root;
	const char *doubt; /* why handles were not used */
};

/* On 32-bit kernels, the high half counts generations. */
static bool is_root_id(uint64_t id)
{
	return (uint32_t)id == ROOT_CGROUP_ID;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE((*(struct cgroup *const *)a)->id, (*(struct cgroup *const *)b)->id);
}

static const char *event_path(const struct cgroup *cgroup)
{
	return cgroup->renamed_path ?: cgroup->is_path_sound ? cgroup->recorded_path : NULL;
}

static const char *join(struct resolver *resolver, const char *top, const char *below)
{
	AUTO_FREE char *path =
		xasprintf("%s%s", top[1] ? top : "", below[1] || !top[1] ? below : "");

	return map_intern(&resolver->registry->texts, path);
}

static bool ends_with(const char *path, const char *ending)
{
	size_t len = strlen(path), ending_len = ending[1] ? strlen(ending) : 0;

	return len >= ending_len && !memcmp(path + len - ending_len, ending, ending_len);
}

static bool contradicts(const struct resolver *resolver, const struct live_tree *tree,
			const struct cgroup *cgroup)
{
	const char *recorded = event_path(cgroup), *live = cgroup->live_path;

	if (!recorded || !live || recorded == live)
		return false;
	if (resolver->false_root && (ends_with(live, recorded) || ends_with(recorded, live)))
		return false;
	if (!tree->hierarchy->number)
		return true;

	/* On v1, it or an ancestor may have been renamed since. */
	return !paths_are_siblings(recorded, live) &&
	       !ends_with(live, recorded + parent_path_len(recorded));
}

/* What the file calls the top of the live mount, from which live paths start. */
static const char *live_top(const struct resolver *resolver, const struct live_tree *tree)
{
	const struct cgroup *top =
		map_find_u64(&resolver->registry->by_id, tree->hierarchy->root_id);

	if (is_root_id(tree->hierarchy->root_id))
		return "/";
	return top ? event_path(top) : NULL;
}

static const char *try_handles(struct resolver *resolver, struct live_tree *tree, bool is_proven)
{
	const char *top = live_top(resolver, tree);

	if (!top)
		return "only a part of the hierarchy is mounted here, and the file does not name it";
	vector_for_each(cgroup, &resolver->cgroups) {
		AUTO_FREE char *path = live_tree_path(tree, (*cgroup)->id);

		(*cgroup)->live_path = path ? join(resolver, top, path) : NULL;
		if (is_proven || !contradicts(resolver, tree, *cgroup))
			continue;
		vector_for_each(tried, &resolver->cgroups)
			(*tried)->live_path = NULL;
		return "the live cgroups contradict the recorded ones";
	}
	return NULL;
}

static int find_live_paths(struct resolver *resolver, enum live_mode mode,
			   const struct boot_evidence *evidence, struct error *err)
{
	resolver->doubt = "--live never was given";
	if (mode == LIVE_NEVER || !resolver->cgroups.len)
		return 0;

	AUTO(live_tree_free) struct live_tree *tree = live_tree_open(err);

	resolver->doubt = "no cgroup hierarchy is mounted here";
	if (!tree)
		return mode == LIVE_ALWAYS ? fail_within(err, "--live always") : 0;
	resolver->doubt =
		mode == LIVE_ALWAYS ? NULL : live_tree_doubt(tree, resolver->host, evidence);
	if (!resolver->doubt)
		resolver->doubt = try_handles(resolver, tree,
					      mode == LIVE_ALWAYS || resolver->host->by_cgrec);
	return 0;
}

static bool has_partial_paths(const struct resolver *resolver)
{
	return resolver->false_root && !resolver->false_root->path[1];
}

/* Cgroups by path, apart for the paths that start at a false root. */
struct path_index {
	struct map rooted, floating;
	bool has_floating;
};

/* perf's walk starts at its mount point, but the kernel's paths at the true root. */
static struct map *map_for(struct path_index *index, const struct cgroup *cgroup)
{
	return index->has_floating && cgroup->was_listed ? &index->floating : &index->rooted;
}

static void index_path(struct path_index *index, const char *path, struct cgroup *cgroup)
{
	if (path)
		*(struct cgroup **)map_get(map_for(index, cgroup), path, path[1] ? strlen(path) : 0,
					   NULL) = cgroup;
}

/*
 * Of several cgroups that had the parent's path in turn, the parent is the youngest that is older
 * than the child, or else the oldest. With `as_recorded`, a renamed cgroup has both its paths.
 */
static void link_parents(struct resolver *resolver, bool as_recorded)
{
	struct path_index index = { MAP_OF(struct cgroup *), MAP_OF(struct cgroup *),
				    has_partial_paths(resolver) && !resolver->host->by_cgrec };

	for (size_t i = resolver->cgroups.len; i--;)
		index_path(&index, resolver->cgroups.items[i]->path, resolver->cgroups.items[i]);
	vector_for_each(each, &resolver->cgroups) {
		struct cgroup *cgroup = *each, **parent = NULL;

		if (cgroup->path && cgroup->path[1])
			parent = map_find(map_for(&index, cgroup), cgroup->path,
					  parent_path_len(cgroup->path));
		cgroup->parent = parent ? *parent : NULL;
		index_path(&index, cgroup->path, cgroup);
		if (as_recorded && cgroup->renamed_path)
			index_path(&index, cgroup->recorded_path, cgroup);
	}
	map_clear(&index.rooted);
	map_clear(&index.floating);
}

/* A dead cgroup follows its parent, if that was renamed or turns out to lie deeper. */
static void choose_paths(struct resolver *resolver)
{
	vector_for_each(cgroup, &resolver->cgroups)
		(*cgroup)->path = event_path(*cgroup);
	link_parents(resolver, true);
	vector_for_each(each, &resolver->cgroups) {
		struct cgroup *cgroup = *each, *parent = cgroup->parent;

		if (cgroup->live_path)
			cgroup->path = cgroup->live_path;
		else if (parent && parent->path != parent->recorded_path &&
			 strlen(parent->path) < MAX_PATH_LEN)
			cgroup->path = join(resolver, parent->path,
					    cgroup->path + parent_path_len(cgroup->path));
	}
	link_parents(resolver, false);
}

static void store_cgroup(struct registry *registry, struct inserter *rows,
			 const struct cgroup *cgroup)
{
	struct recording *recording = registry->recording;
	SCOPED(workload_release) struct workload workload = { 0 };
	const char *source = cgroup->live_path ? "handle" : cgroup->path ? "event" : NULL;
	char number[24];

	if (cgroup->path)
		workload = workload_of(registry->names, cgroup->path);
	snprintf(number, sizeof(number), "#%" PRIu64, cgroup->id);

	const char *label = workload.label && *workload.label ? workload.label : cgroup->path;

	INSERT(rows, int_cell(cgroup->key), int_cell(recording->id), int_cell(cgroup->id),
	       key_cell(cgroup->parent ? cgroup->parent->key : 0), text_cell(cgroup->path),
	       text_cell(cgroup->recorded_path), text_cell(source), text_cell(label ?: number),
	       recording_time_cell(recording, cgroup->created_ns),
	       recording_time_cell(recording, cgroup->removed_ns), text_cell(workload.systemd_unit),
	       text_cell(workload.container_id), text_cell(workload.container),
	       text_cell(workload.pod_uid), text_cell(workload.pod), text_cell(workload.namespace),
	       text_cell(workload.container_label), text_cell(workload.pod_label),
	       int_cell(cgroup->uid));
}

static void diagnose_unnamed(const struct resolver *resolver, uint64_t count)
{
	struct diagnostics *diagnostics = &resolver->registry->recording->diagnostics;

	if (resolver->doubt)
		diagnose(
			diagnostics, "unnamed_cgroups", AFFECTS_CGROUPS, count,
			"the file does not name these ids, and live cgroups were not asked because %s; if it was recorded here since the last boot, load it with --live always",
			resolver->doubt);
	else
		diagnose(diagnostics, "unnamed_cgroups", AFFECTS_CGROUPS, count,
			 "the file does not name these ids, and their cgroups are gone; %s",
			 resolver->host->by_cgrec ?
				 "a larger -m keeps their records from being lost" :
				 "cgrec names every cgroup while it records");
}

static void diagnose_false_root(const struct resolver *resolver)
{
	if (has_partial_paths(resolver))
		diagnose(&resolver->registry->recording->diagnostics,
			 resolver->host->by_cgrec ? "partial_paths" : "mixed_roots",
			 AFFECTS_CGROUPS, 1,
			 "it was recorded inside a cgroup namespace, so \"/\" is cgroup %" PRIu64
			 ", not the host's root%s; record on the host for whole paths",
			 resolver->false_root->id,
			 resolver->host->by_cgrec ?
				 "" :
				 ", except in the paths of cgroups made during the recording");
}

int resolve_cgroups(struct registry *registry, enum live_mode mode, const struct host *host,
		    const struct boot_evidence *evidence, bool is_final, struct error *err)
{
	struct resolver resolver = { .registry = registry, .host = host };
	uint64_t nr_unnamed = 0;

	/* Which hierarchy perf's traces are of shows only at the end. */
	if (is_final || host->by_cgrec)
		registry_settle_traces(registry, host);
	map_for_each(struct cgroup, cgroup, &registry->by_id) {
		vector_add(&resolver.cgroups, cgroup);
		if (text_equal(cgroup->recorded_path, "/") && !is_root_id(cgroup->id))
			resolver.false_root = cgroup;
	}
	vector_sort(&resolver.cgroups, compare_ids);

	AUTO_FREE void *sorted = resolver.cgroups.items;

	if (find_live_paths(&resolver, mode, evidence, err))
		return -1;
	choose_paths(&resolver);

	struct inserter *rows = store_replacer(
		registry->recording->store,
		"cgroups (cgroup_key, recording_id, cgroup_id, parent_key, path, recorded_path, source, "
		"label, created_ns, removed_ns, systemd_unit, container_id, container, pod_uid, pod, "
		"namespace, container_label, pod_label, cgroup_uid)");

	map_for_each(struct cgroup, cgroup, &registry->by_id) {
		store_cgroup(registry, rows, cgroup);
		nr_unnamed += !cgroup->path;
	}
	registry->recording->nr_cgroups = registry->by_id.len;
	owners_update(registry->recording,
		      EXCHANGE(registry->first_unstored_key, registry->recording->next.cgroup),
		      has_partial_paths(&resolver));
	registry->is_changed = false;
	if (!is_final)
		return 0;
	diagnose_unnamed(&resolver, nr_unnamed);
	diagnose_false_root(&resolver);
	return 0;
}
