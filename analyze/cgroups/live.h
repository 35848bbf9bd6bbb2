/* This machine's cgroups, and whether a recording's ids are theirs. */
#pragma once

#include "base/map.h"
#include "cgroup/hierarchy.h"
#include "perfdata/host.h"

struct live_tree {
	struct hierarchy *hierarchy;
	bool was_walked;
	struct map walked; /* id to path, if handles are forbidden */
};

struct live_tree *live_tree_open(struct error *err);
void live_tree_free(struct live_tree *tree);
DEFINE_AUTO(struct live_tree *, live_tree_free)

/* From the mount point; NULL if no such cgroup lives. The caller frees it. */
char *live_tree_path(struct live_tree *tree, uint64_t id);

/* What a file of perf's, which has no boot id, offers instead. */
struct boot_evidence {
	const char *anchor; /* a kernel symbol, or NULL */
	uint64_t anchor_address;
	uint64_t last_record_ns;
};

/* NULL if the recording is shown to be of this boot and hierarchy; else why it is not. */
const char *live_tree_doubt(const struct live_tree *tree, const struct host *host,
			    const struct boot_evidence *evidence);
