/* The tracepoints that tracefs describes. */
#pragma once

#include "record/events/event.h"

/* Appends the tracepoints that match; both parts may have wildcards. */
int tracepoint_events_find(event_list *events, const char *system, const char *name,
			   struct error *err);
/* A file of tracefs's events/, or NULL. The caller frees it. */
char *tracefs_read(const char *name);
