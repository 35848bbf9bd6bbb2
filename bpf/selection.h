/* Which cgroup a task is in, and whether the user asked about it. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

/* The verifier wants a bound on how far a cgroup may lie below the selected one. */
#define MAX_LEVELS_BELOW_SELECTED 256

const volatile struct selection selection = {};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u8);
} selected_cgroups SEC(".maps"), selected_cpus SEC(".maps");

/* In the hierarchy that holds the perf_event controller, as in samples. */
static __always_inline struct cgroup *cgroup_of(const struct task_struct *task)
{
	if (selection.hierarchy == 0)
		return task->cgroups->dfl_cgrp;

	int controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);

	return task->cgroups->subsys[controller]->cgroup;
}

static __always_inline __u64 cgroup_id_of(const struct task_struct *task)
{
	return cgroup_of(task)->kn->id;
}

static __always_inline bool cgroup_is_selected(const struct task_struct *task)
{
	if (!selection.by_cgroup)
		return true;

	const struct cgroup_subsys_state *level = &cgroup_of(task)->self;

	for (int i = 0; level && i <= MAX_LEVELS_BELOW_SELECTED; i++) {
		__u64 id = level->cgroup->kn->id;

		if (bpf_map_lookup_elem(&selected_cgroups, &id))
			return true;
		level = level->parent;
	}
	return false;
}

static __always_inline bool cpu_is_selected(__u64 cpu)
{
	return !selection.by_cpu || bpf_map_lookup_elem(&selected_cpus, &cpu);
}
