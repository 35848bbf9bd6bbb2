/*
 * The PMUs that sysfs describes. `pmus` is the folder that holds them.
 *
 * A core PMU counts what CPUs do. Most processors have one, `cpu`. Hybrid ones have one for each
 * kind of core, such as cpu_core and cpu_atom, which lists its CPUs.
 */
#pragma once

#include "record/events/event.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

typedef VECTOR(char *) pmu_list;

/* Those that have this file, such as "events/mem-loads". */
pmu_list pmus_with_file(const char *pmus, const char *file);
void pmus_release(pmu_list *list);
/* Whether it is the core PMU of one kind of core. */
bool pmu_lists_cores(const char *pmus, const char *pmu);

/* Makes the event one of that PMU. False if there is no such PMU. */
bool pmu_select(struct event *event, const char *pmus, const char *pmu);
/* What stands between the slashes. `pmu` is NULL for an event that takes only the common terms. */
int pmu_apply_terms(struct event *event, const char *pmus, const char *pmu, const char *terms,
		    struct error *err);
