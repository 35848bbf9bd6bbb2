/* What one recording says about its cgroups. The resolver draws the conclusions. */
#pragma once

#include "analyze/cgroups/workload.h"
#include "analyze/store/recording.h"

/* Texts belong to the registry. Times are on the file's clock, and 0 if unknown. */
struct cgroup {
	uint64_t id;
	int64_t key, uid; /* the uid is its owner_key */
	const char *recorded_path;
	bool is_path_sound; /* neither cut, nor the kernel's stand-in for a path */
	bool was_listed; /* named by the recorder's walk, from its mount point, not by the kernel */
	bool is_named_by_rename; /* for now: its earlier record may still be waiting for its turn */
	const char *renamed_path;
	uint64_t renamed_ns, created_ns, removed_ns;

	/* The resolver's. */
	const char *live_path, *path;
	struct cgroup *parent;
};

enum cgroup_action { CGROUP_MKDIR, CGROUP_RMDIR, CGROUP_RENAME };

/* A path from a tracepoint. It may belong to another hierarchy. */
struct cgroup_trace {
	enum cgroup_action action;
	uint64_t hierarchy, id, time_ns;
	const char *path; /* NULL if it was cut */
};

struct registry {
	struct recording *recording;
	struct map by_id; /* of struct cgroup */
	struct map texts;
	VECTOR(struct cgroup_trace) traces;
	struct name_book *names;
	bool is_changed; /* since the resolver last ran */
	int64_t first_unstored_key;
	/* The rest is private. */
	struct map other_owners; /* the keys of the idle task and "no cgroup" */
};

struct registry *registry_new(struct recording *recording);
void registry_free(struct registry *registry);

/* The key for a cgroup id that a row refers to; 0 for the id 0, which is none. */
int64_t registry_key(struct registry *registry, uint64_t id);

/* The owner_key for a cgroup id, which may be 0. It is the same in all recordings of a boot. */
int64_t registry_owner(struct registry *registry, uint64_t id, bool is_idle);

/* A PERF_RECORD_CGROUP. The kernel's own have a time, that of the mkdir. */
void registry_name(struct registry *registry, uint64_t id, const char *path, uint64_t time_ns);
void registry_rename(struct registry *registry, uint64_t id, const char *path, uint64_t time_ns);
/* 0 leaves a time as it is. */
void registry_date(struct registry *registry, uint64_t id, uint64_t created_ns,
		   uint64_t removed_ns);

void registry_trace(struct registry *registry, struct cgroup_trace trace);
/* After the last record: takes in the traces of the hierarchy that the samples' ids are from. */
void registry_settle_traces(struct registry *registry, const struct host *host);

/* How much of a path is its parent's; 0 for a child of the root. */
static inline size_t parent_path_len(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash - path : 0;
}

/* A rename, which only v1 allows, keeps a cgroup within its parent. */
bool paths_are_siblings(const char *a, const char *b);
