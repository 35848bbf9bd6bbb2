/* The names of the events that the kernel's interface itself defines, in both directions. */
#pragma once

#include <stdbool.h>

#include "perfdata/format.h"

/* Sets the type and config of a hardware, software, cache or raw event. */
bool generic_event_find(struct perf_event_attr *attr, const char *name);

/* For a file that does not name an event: a name with modifiers, as perf would derive it. */
char *event_name_of(const struct perf_event_attr *attr);
