/* Opens events, and settles for the next best where the kernel or the PMU refuses one. */
#pragma once

#include "record/events/event.h"

/*
 * Adds one descriptor for each of `cpus`, or none on failure; a group's leader is opened first.
 * It may be called again for another scope. CPUs that are offline, or do not have the event, are
 * passed over. Attr bits that the kernel lacks are cleared, with a notice where the user would miss
 * them.
 *
 * The message names the event, the cause and the remedy, and err->code has the errno.
 */
int event_open(struct event *event, struct scope scope, const cpu_list *cpus, struct error *err);
/*
 * For a CPU that has come online. Gives the event a disabled descriptor there for the whole system
 * and for each cgroup that it is open on and that still exists, in place of any old one.
 */
int event_reopen(struct event *event, int cpu, struct error *err);
/* After a failed event_open(): this machine has no such event, as opposed to refusing it. */
bool event_is_unsupported(const struct error *err);

/* The value of kernel.perf_event_NAME. */
long perf_setting(const char *name, long otherwise);
