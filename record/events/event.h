/*
 * A perf event, whether it is sampled, counted or internal. Every one takes the same two steps:
 *
 *	events_parse()	says what is measured: type, config, modifiers, group
 *	event_open()	says where, after the caller has put into `attr` how
 *
 * A parsed event is a disabled counter that is not inherited.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/vector.h"
#include "record/cpus.h"

/* Whose activity an event sees. */
struct scope {
	enum { SCOPE_SYSTEM, SCOPE_TASK, SCOPE_CGROUP } kind;
	int target; /* a thread id, or the descriptor of a cgroup's directory */
};

#define WHOLE_SYSTEM ((struct scope){ SCOPE_SYSTEM, -1 })

struct event_fd {
	int fd, cpu;
	struct scope scope;
	uint64_t id; /* the kernel's, as in records */
};

struct event {
	char *name; /* as typed, modifiers included, or its name= term */
	struct perf_event_attr attr;
	struct event *leader; /* of its group; NULL for a leader or a lone event */
	VECTOR(struct event_fd) fds; /* in the order opened: by scope, then by CPU */

	bool levels_chosen; /* :u, :k or :h was given, so opening may not narrow them */
	bool most_precise; /* :P */
	bool reads_group; /* :S */
	bool no_inherit; /* the term of that name */
	cpu_list pmu_cpus; /* the only CPUs that its PMU serves; empty: all */
	char *trace_system, *trace_format; /* of a tracepoint */
};

typedef VECTOR(struct event *) event_list;

/*
 * Appends the events of a list in perf's syntax:
 *
 *	cycles:u,L1-dcache-load-misses,r1a8,sched:sched_switch,msr/tsc/,{cycles,instructions}:S
 *	bpf-output/no-inherit,name=offcpu-time/
 */
int events_parse(event_list *events, const char *text, struct error *err);
/* Closes and frees the events, and leaves the list empty. */
void events_release(event_list *events);

/* For a text that names exactly one event. */
struct event *event_parse(const char *text, struct error *err);
void event_free(struct event *event);
DEFINE_AUTO(struct event *, event_free)

/*
 * Adds one descriptor for each of `cpus`, or none on failure; a group's leader is opened first.
 * It may be called again for another scope. CPUs that are offline or not the PMU's are passed over.
 * Attr bits that the kernel lacks are cleared, with a notice where the user would miss them.
 *
 * The message names the event, the cause and the remedy, and err->code has the errno.
 */
int event_open(struct event *event, struct scope scope, const cpu_list *cpus, struct error *err);
/* After a failed event_open(): this machine has no such event, as opposed to refusing it. */
bool event_is_unsupported(const struct error *err);
void event_close(struct event *event, struct scope scope);
/* Or NULL. */
const struct event_fd *event_fd_on(const struct event *event, struct scope scope, int cpu);

/* On all descriptors. */
int event_enable(const struct event *event, struct error *err);
void event_disable(const struct event *event);

/* The value of kernel.perf_event_NAME. */
long perf_setting(const char *name, long otherwise);

/* cpu-clock and task-clock count nanoseconds. */
static inline bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
