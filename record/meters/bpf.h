/*
 * What the loaders of BPF programs have in common. A loader opens its skeleton, sizes it, loads it,
 * fills its maps and attaches it. All its objects hang on descriptors, so none outlives cgrec.
 */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/shared.h"
#include "record/session/bpf_calls.h"
#include "record/session/session.h"

int bpf_load(struct bpf_object_skeleton *skeleton, struct error *err);

/* The parts of a skeleton that come from bpf/selection.h. */
struct selection_maps {
	struct selection *constants;
	struct bpf_map *cgroups, *cpus;
};

#define SELECTION_MAPS(skeleton)                                                      \
	((struct selection_maps){ (struct selection *)&(skeleton)->rodata->selection, \
				  (skeleton)->maps.selected_cgroups,                  \
				  (skeleton)->maps.selected_cpus })

/* Loads the object so that it sees what -G and -C select. */
int bpf_load_selected(struct bpf_object_skeleton *skeleton, struct selection_maps maps,
		      const struct session *session, struct error *err);

/* Before the load: has an object use session.event_times, if an earlier meter has set that. */
int bpf_share_event_times(struct bpf_map *times, const struct session *session, struct error *err);

/* For a hash map from __u64 to __u8. */
int bpf_add_to_set(const struct bpf_map *set, uint64_t member, struct error *err);

/* The size of an array that is indexed by these CPUs. */
static inline uint32_t cpus_end(const cpu_list *cpus)
{
	return cpus->len ? cpus->items[cpus->len - 1] + 1 : 0;
}

/* How many entries a map of sums gets: so many for each CPU, within a bound on its memory. */
uint32_t bpf_sums_capacity(const struct session *session, uint32_t per_cpu);

/*
 * Runs a program on each of `cpus` that is still online. Our hooks run with interrupts off, so
 * once this returns, none that began before the call is still running there.
 */
int bpf_run_on_cpus(const struct bpf_program *program, const cpu_list *cpus, uint64_t argument,
		    struct error *err);

typedef void bpf_sum_visitor(void *context, const void *key, const void *value);

/* Visits and deletes the entries of all generations but the `current` one; see bpf/shared.h. */
int bpf_take_sums(const struct bpf_map *map, generation_t current, bpf_sum_visitor *visit,
		  void *context, struct error *err);

/* Runs a task iterator over all threads, and appends what it writes. */
int bpf_visit_tasks(const struct bpf_link *iterator, byte_vector *output, struct error *err);
