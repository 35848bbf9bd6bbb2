/* The three places where the parser finds out what a name means. */
#pragma once

#include "record/events/event.h"

/* The PMUs that sysfs describes. */
#define PMU_DIRECTORY "/sys/bus/event_source/devices"

/* Makes the event one of that PMU. False if there is no such PMU. */
bool pmu_select(struct event *event, const char *pmus, const char *pmu);
/* The first PMU that lists an event of this name, or NULL. The caller frees it. */
char *pmu_with_event(const char *pmus, const char *name);
/* What stands between the slashes. `pmu` is NULL for an event that takes only the common terms. */
int pmu_apply_terms(struct event *event, const char *pmus, const char *pmu, const char *terms,
		    struct error *err);

/* Appends the tracepoints that match; both parts may have wildcards. */
int tracepoint_events_find(event_list *events, const char *system, const char *name,
			   struct error *err);
/* A file of tracefs's events/, or NULL. The caller frees it. */
char *tracefs_read(const char *name);

/* A disabled counter of type 0 and config 0. */
struct event *event_new(const char *name);
