/* From the text of -e or --counters to events. */
#pragma once

#include "record/events/event.h"

/*
 * Appends the events of a list in perf's syntax:
 *
 *	cycles:u,L1-dcache-load-misses,r1a8,sched:sched_switch,msr/tsc/,{cycles,instructions}:S
 *	bpf-output/no-inherit,name=offcpu-time/
 */
int events_parse(event_list *events, const char *text, struct error *err);
/* The same, with the PMUs that another folder than sysfs's describes. */
int events_parse_for(event_list *events, const char *pmus, const char *text, struct error *err);
/* For a text that names exactly one event. */
struct event *event_parse(const char *text, struct error *err);
