#include "analyze/cgroups/registry.h"

#include "analyze/store/owners.h"
#include "base/text.h"
#include "perfdata/read_limits.h"

/* The kernel cuts a path that would be longer, without saying so. */
enum { RECORD_PATH_CUT = 4087, TRACE_PATH_CUT = 1023 };

struct registry *registry_new(struct recording *recording)
{
	struct registry *registry = NEW(struct registry);

	registry->recording = recording;
	registry->by_id = MAP_OF(struct cgroup);
	registry->texts = MAP_OF(char);
	registry->other_owners = MAP_OF(int64_t);
	registry->first_unstored_key = recording->first.cgroup;
	registry->names = name_book_new();
	return registry;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	map_clear(&registry->by_id);
	map_clear(&registry->texts);
	map_clear(&registry->other_owners);
	vector_release(&registry->traces);
	name_book_free(registry->names);
	free(registry);
}

static struct cgroup *cgroup_of(struct registry *registry, uint64_t id)
{
	bool added;
	struct cgroup *cgroup = map_get_u64(&registry->by_id, id, &added);

	if (added) {
		cgroup->id = id;
		cgroup->key = registry->recording->next.cgroup++;
		cgroup->uid = owner_of_cgroup(registry->recording, id);
		registry->is_changed = true;
	}
	return cgroup;
}

int64_t registry_key(struct registry *registry, uint64_t id)
{
	return id ? cgroup_of(registry, id)->key : 0;
}

int64_t registry_owner(struct registry *registry, uint64_t id, bool is_idle)
{
	int64_t uid = id ? cgroup_of(registry, id)->uid : 0;

	if (uid && !is_idle)
		return uid;

	int64_t *key = map_get_u64(&registry->other_owners, uid << 1 | is_idle, NULL);

	if (!*key)
		*key = owner_without_cgroup(registry->recording, uid, is_idle);
	return *key;
}

static bool is_sound(const char *path)
{
	return path[0] == '/' && path[1] != '/' && strlen(path) <= MAX_PATH_LEN;
}

void registry_name(struct registry *registry, uint64_t id, const char *path, uint64_t time_ns)
{
	if (!id)
		return;

	struct cgroup *cgroup = cgroup_of(registry, id);

	registry->is_changed = true;
	if (!cgroup->created_ns)
		cgroup->created_ns = time_ns;
	if ((cgroup->recorded_path && !cgroup->is_named_by_rename) || !*path)
		return;
	cgroup->is_named_by_rename = false;
	cgroup->recorded_path = map_intern(&registry->texts, path);
	cgroup->was_listed = !time_ns;
	cgroup->is_path_sound = is_sound(path) && !(time_ns && strlen(path) == RECORD_PATH_CUT);
}

void registry_rename(struct registry *registry, uint64_t id, const char *path, uint64_t time_ns)
{
	if (!id || !is_sound(path))
		return;

	struct cgroup *cgroup = cgroup_of(registry, id);

	registry->is_changed = true;
	if (!cgroup->recorded_path) {
		registry_name(registry, id, path, 0);
		cgroup->is_named_by_rename = true;
	}
	if (time_ns < cgroup->renamed_ns)
		return;
	cgroup->renamed_ns = time_ns;
	cgroup->renamed_path = map_intern(&registry->texts, path);
}

void registry_date(struct registry *registry, uint64_t id, uint64_t created_ns, uint64_t removed_ns)
{
	if (!id)
		return;

	struct cgroup *cgroup = cgroup_of(registry, id);

	registry->is_changed = true;
	cgroup->created_ns = created_ns ?: cgroup->created_ns;
	cgroup->removed_ns = removed_ns ?: cgroup->removed_ns;
}

void registry_trace(struct registry *registry, struct cgroup_trace trace)
{
	bool is_whole = trace.path && strlen(trace.path) != TRACE_PATH_CUT;

	trace.path = is_whole ? map_intern(&registry->texts, trace.path) : NULL;
	vector_add(&registry->traces, trace);
	registry->is_changed = true;
}

/*
 * perf does not record which hierarchy it sampled, and the tracepoints fire for all of them, with
 * ids that overlap. So each trace votes: for its hierarchy if the file's cgroup records have the
 * same path for its id, and against it if they have another. Without a vote, v2 is taken.
 */
static bool elect_hierarchy(const struct registry *registry, uint64_t *elected)
{
	SCOPED(map_clear) struct map votes = MAP_OF(int64_t);
	int64_t most = -1;

	map_get_u64(&votes, 0, NULL);
	vector_for_each(trace, &registry->traces) {
		const struct cgroup *cgroup = map_find_u64(&registry->by_id, trace->id);

		if (!cgroup || !cgroup->recorded_path || !trace->path)
			continue;

		int64_t *count = map_get_u64(&votes, trace->hierarchy, NULL);

		if (trace->action == CGROUP_RENAME)
			*count += paths_are_siblings(trace->path, cgroup->recorded_path) ? 1 : -1;
		else if (trace->path == cgroup->recorded_path)
			*count += 1;
		else if (trace->action == CGROUP_MKDIR || !trace->hierarchy)
			*count -= 1; /* at a removal on v1, a rename may explain it */
	}
	map_for_each(int64_t, count, &votes) {
		const uint64_t *hierarchy = map_key(&votes, count);

		if (*count > most && (*count || !*hierarchy)) {
			most = *count;
			*elected = *hierarchy;
		}
	}
	return most >= 0;
}

void registry_settle_traces(struct registry *registry, const struct host *host)
{
	uint64_t hierarchy = host->hierarchy;

	if (!host->by_cgrec && !elect_hierarchy(registry, &hierarchy))
		return;
	vector_for_each(trace, &registry->traces) {
		if (trace->hierarchy != hierarchy)
			continue;
		if (trace->action == CGROUP_RENAME) {
			registry_rename(registry, trace->id, trace->path ?: "", trace->time_ns);
			continue;
		}

		bool is_mkdir = trace->action == CGROUP_MKDIR;

		registry_name(registry, trace->id, trace->path ?: "",
			      is_mkdir ? trace->time_ns : 0);
		registry_date(registry, trace->id, 0, is_mkdir ? 0 : trace->time_ns);
	}
}

bool paths_are_siblings(const char *a, const char *b)
{
	return parent_path_len(a) == parent_path_len(b) && !memcmp(a, b, parent_path_len(a));
}
