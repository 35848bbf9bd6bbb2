/*
 * A perf event, whether it is sampled, counted or internal. Every one takes the same two steps:
 *
 *	events_parse()	says what is measured: type, config, modifiers, group (parse.h)
 *	event_open()	says where, after the caller has put into `attr` how (open.h)
 *
 * A parsed event is a disabled counter that is not inherited.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/diagnostics.h"
#include "base/memory.h"
#include "base/vector.h"
#include "record/events/cpus.h"

/* Whose activity an event sees. */
struct scope {
	enum { SCOPE_SYSTEM, SCOPE_TASK, SCOPE_CGROUP } kind;
	int target; /* a thread id, or the descriptor of a cgroup's directory */
};

#define WHOLE_SYSTEM ((struct scope){ SCOPE_SYSTEM, -1 })

static inline bool scope_equal(struct scope a, struct scope b)
{
	return a.kind == b.kind && a.target == b.target;
}

/* What a descriptor has counted. A field that attr.read_format does not ask for is 0. */
struct event_totals {
	uint64_t value, enabled_ns, running_ns, lost;
};

struct event_fd {
	int fd, cpu;
	struct scope scope;
	uint64_t id; /* the kernel's, as in records */
	struct event_totals earlier; /* of the descriptors that this one has replaced */
};

/* How one kind of core spells an event, on a processor that has several kinds. */
struct event_variant {
	cpu_list cpus;
	uint32_t type;
	uint64_t config, config1, config2;
};

struct event {
	char *name; /* as typed, modifiers included, or its name= term */
	struct perf_event_attr attr;
	struct event *leader; /* of its group; NULL for a leader or a lone event */
	VECTOR(struct event_fd) fds; /* by scope, in the order in which those were opened */

	bool levels_chosen; /* :u, :k or :h was given, so opening may not narrow them */
	bool guest_chosen; /* likewise for :G or :H */
	bool most_precise; /* :P */
	bool reads_group; /* :S */
	bool no_inherit; /* the term of that name */
	cpu_list pmu_cpus; /* the only CPUs that its PMU serves; empty: all */
	VECTOR(struct event_variant) variants; /* for the CPUs that `attr` does not suit */
	cpu_list lacking_cpus; /* those that refused it, although others have it */
	char *trace_system, *trace_format; /* of a tracepoint */
};

typedef VECTOR(struct event *) event_list;

/* Closes and frees the events, and leaves the list empty. */
void events_release(event_list *events);

/* A disabled counter of type 0 and config 0. */
struct event *event_new(const char *name);
void event_free(struct event *event);
DEFINE_AUTO(struct event *, event_free)

void event_close(struct event *event, struct scope scope);
/* Or NULL. */
const struct event_fd *event_fd_on(const struct event *event, struct scope scope, int cpu);

/* A copy that has only the descriptors on that CPU. The caller releases its `fds` alone. */
struct event event_part_on(const struct event *event, int cpu);

/* On all descriptors. */
int event_enable(const struct event *event, struct error *err);
void event_disable(const struct event *event);

struct event_totals event_read(const struct event *event, const struct event_fd *source);
/* Tells of its lacking_cpus, if it has any. */
void event_diagnose_lacking(const struct event *event, struct diagnostics *diagnostics,
			    const char *name, const char *affects);

/* Whether it takes one of a PMU's counters, as far as its type tells. */
static inline bool event_is_hardware(const struct event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT;
}

/* cpu-clock and task-clock count nanoseconds. */
static inline bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
