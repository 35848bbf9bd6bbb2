/*
 * Ordinary counters: the kernel's cgroup events, on the cgroups of -G, or else on the root and its
 * children. Such an event includes descendants, so those that have events of their own are
 * subtracted. See counters.h.
 */
#pragma once

#include "record/meters/counters.h"

struct cgroup_counters *cgroup_counters_new(struct session *session, const counter_list *list,
					    struct error *err);
void cgroup_counters_read(struct cgroup_counters *counters, count_rows *rows);
void cgroup_counters_free(struct cgroup_counters *counters);

/*
 * Takes a counted descendant out of a reading. The two may have been multiplexed differently, so
 * it is their estimates that are subtracted; the rest keeps the whole's share of running time.
 */
struct reading reading_without(struct reading whole, struct reading part);
