#include "record/loop/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

#include "record/events/open.h"
#include "record/events/parse.h"
#include "record/loop/budget.h"
#include "record/sideband/procfs.h"
#include "record/stacks/samples.h"
#include "unwind/machine.h"

enum {
	DEFAULT_FREQUENCY_HZ = 999, /* out of step with timers */
	TYPICAL_SAMPLE_SIZE = 256,
	UNKNOWN_RATE_HZ = 16000,
	SMALLEST_SHARE = 32 * 1024, /* of the budget, for one CPU */
	MAX_THREAD_LISTINGS = 8,
};

static void make_recorded(struct event *event)
{
	struct perf_event_attr *attr = &event->attr;

	attr->sample_type = TRAILER_FIELDS;
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	attr->sample_id_all = true;
	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
}

static void follow_tasks(struct event *event, const struct options *options)
{
	bool on_tasks = options->target == TARGET_PROCESSES || options->target == TARGET_COMMAND;

	event->attr.inherit = on_tasks && !event->no_inherit;
	event->attr.enable_on_exec = options->target == TARGET_COMMAND;
}

/* As in perf: the event's own term, else -c or -F, else each hit of a tracepoint. */
static void choose_rate(struct event *event, const struct options *options)
{
	struct perf_event_attr *attr = &event->attr;
	uint64_t limit_hz = perf_setting("max_sample_rate", LONG_MAX);

	if (attr->sample_period) {
		/* The event has its own term. */
	} else if (options->period) {
		attr->sample_period = options->period;
	} else if (event->trace_format && !options->frequency_hz) {
		attr->sample_period = 1;
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	} else {
		attr->freq = true;
		attr->sample_freq = options->frequency_hz ?: DEFAULT_FREQUENCY_HZ;
	}
	/* With this field and a fixed period, the kernel would sample every software event. */
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (attr->freq && attr->sample_freq > limit_hz) {
		notice("%s: sampling at %" PRIu64 " Hz, which is the limit of "
		       "kernel.perf_event_max_sample_rate",
		       event->name, limit_hz);
		attr->sample_freq = limit_hz;
	}
}

/* See mend_cgroup_id() in round.c for the empty AUX field. */
static void ask_for_copy(struct perf_event_attr *attr, uint32_t size)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	if (attr->sample_type & PERF_SAMPLE_CGROUP)
		attr->sample_type |= PERF_SAMPLE_AUX;
	attr->sample_regs_user = machine_native()->perf_mask;
	attr->sample_stack_user = size;
}

static void make_sampled(struct event *event, const struct options *options)
{
	struct perf_event_attr *attr = &event->attr;

	make_recorded(event);
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
	/* To notice multiplexing. The samples of a group with :S would grow by these fields. */
	if (event_is_hardware(event) && !(event->leader ?: event)->reads_group)
		attr->read_format |=
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (event->trace_format)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options->call_graph != CALL_GRAPH_NONE) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		/* It is the default, but readers can then tell a chain that was cut. */
		attr->sample_max_stack = MIN(perf_setting("max_stack", 0), UINT16_MAX);
	}
	/* Newer kernels refuse a user who could see their frames through a sample's skid. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (options->call_graph == CALL_GRAPH_DWARF) {
		ask_for_copy(attr, options->stack_bytes);
		attr->exclude_callchain_user = true;
	}
	choose_rate(event, options);

	/* Leader sampling: the members only count, and the leader's samples carry their values. */
	if ((event->leader ?: event)->reads_group) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= PERF_FORMAT_GROUP;
		event->no_inherit = true; /* the kernel refuses both together before 6.12 */
		if (event->leader)
			attr->sample_period = attr->freq = 0;
	}
	follow_tasks(event, options);
}

/* Samples a second on one CPU, or 0 if that depends on the workload. */
static uint64_t known_rate(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->freq)
		return attr->sample_freq;
	return attr->sample_period && event_is_clock(event) ?
		       NSEC_PER_SEC / attr->sample_period + 1 :
		       0;
}

/* Events that may come in any number would lose samples for the sake of their copies. */
static bool wants_copies(const struct event *event, const struct options *options)
{
	return options->call_graph == CALL_GRAPH_AUTO && machine_native() && known_rate(event);
}

static struct ring_demand demand_of(const struct sampler *sampler, const struct options *options)
{
	struct ring_demand demand = { .chosen_size = options->ring_bytes };
	uint64_t sample_size = TYPICAL_SAMPLE_SIZE;

	if (options->call_graph == CALL_GRAPH_DWARF)
		sample_size += options->stack_bytes;
	vector_for_each(event, &sampler->sampled) {
		if ((*event)->attr.sample_period)
			demand.bytes_per_second +=
				(known_rate(*event) ?: UNKNOWN_RATE_HZ) * sample_size;
		if (wants_copies(*event, options))
			demand.copies_per_second += known_rate(*event);
	}
	return demand;
}

/* For auto and fp. Without a copy, the link register still tells the caller of a leaf. */
static void ask_for_user_state(struct perf_event_attr *attr, uint32_t copy_size)
{
	const struct machine *machine = machine_native();

	sample_attr_as_written(attr);
	if (copy_size) {
		ask_for_copy(attr, copy_size);
	} else if (machine && machine->has_link_register) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = 1ULL << machine->perf_numbers[machine->return_address];
	}
}

static void follow_plan(struct sampler *sampler, const struct options *options,
			struct ring_plan plan)
{
	sampler->sample_rings.size = plan.sample_size;
	sampler->sideband_rings.size = plan.sideband_size;
	sampler->copies_last_ns = plan.copies_last_ns;
	if (options->call_graph != CALL_GRAPH_AUTO && options->call_graph != CALL_GRAPH_FP)
		return;
	vector_for_each(event, &sampler->sampled)
		ask_for_user_state(&(*event)->attr,
				   wants_copies(*event, options) ? plan.copy_size : 0);
}

static const char *why_no_copies(const struct event *event, const struct options *options,
				 uint64_t bytes_per_cpu, struct ring_demand demand)
{
	if (!machine_native())
		return "whole stacks need x86-64 or arm64";
	if (!wants_copies(event, options))
		return "its rate is not known; sample it with -F, or use --call-graph dwarf";
	demand.chosen_size = 0;
	if (!ring_plan(demand, RING_BUDGET).copy_size)
		return "copies of stacks do not fit into the rings at this rate; lower -F";
	if (ring_plan(demand, bytes_per_cpu).copy_size)
		return "copies of stacks do not fit into the rings; raise -m or leave it out";
	return "the memory that cgrec may lock has no room for copies of stacks; raise 'ulimit -l', "
	       "run with CAP_IPC_LOCK, or lower -F";
}

static void tell_of_frame_pointers(const struct sampler *sampler, struct session *session,
				   uint64_t bytes_per_cpu)
{
	const struct options *options = session->options;

	vector_for_each(event, &sampler->sampled)
		if (options->call_graph == CALL_GRAPH_AUTO && (*event)->attr.sample_period &&
		    !(*event)->attr.sample_stack_user)
			diagnose(&session->caveats, "stacks_by_frame_pointers", AFFECTS_NOTHING, 1,
				 "the stacks of %s follow frame pointers and may be incomplete: %s",
				 (*event)->name,
				 why_no_copies(*event, options, bytes_per_cpu,
					       demand_of(sampler, options)));

	const struct diagnostic *told =
		map_find(&session->caveats.by_name, "stacks_by_frame_pointers",
			 strlen("stacks_by_frame_pointers"));

	if (told)
		notice("%s", told->detail);
}

static struct event *new_sideband(struct error *err)
{
	struct event *event = event_parse("dummy:u", err);

	if (event) {
		make_recorded(event);
		event->attr.sample_period = 1;
	}
	return event;
}

static void ask_for_processes(struct perf_event_attr *attr, const struct options *options)
{
	attr->comm = attr->comm_exec = attr->task = true;
	attr->mmap = attr->mmap2 = attr->build_id = true;
	/* perf's unwinder finds .eh_frame through the mappings that hold no code. */
	attr->mmap_data = options->call_graph == CALL_GRAPH_DWARF;
}

static int init_sideband(struct sampler *sampler, const struct options *options, struct error *err)
{
	sampler->system_sideband = new_sideband(err);
	if (!sampler->system_sideband)
		return -1;
	/* Without a second kind of record, a CPU-wide event is not told of new cgroups. */
	sampler->system_sideband->attr.cgroup = sampler->system_sideband->attr.ksymbol = true;
	if (options->target == TARGET_SYSTEM || options->target == TARGET_CGROUPS) {
		ask_for_processes(&sampler->system_sideband->attr, options);
		return 0;
	}
	sampler->task_sideband = new_sideband(err);
	if (!sampler->task_sideband)
		return -1;
	ask_for_processes(&sampler->task_sideband->attr, options);
	follow_tasks(sampler->task_sideband, options);
	return 0;
}

int sampler_init(struct sampler *sampler, const struct options *options, struct error *err)
{
	if (options->call_graph == CALL_GRAPH_DWARF && !machine_native())
		return fail(err, "--call-graph dwarf works on x86-64 and arm64 only; use fp");
	sampler->sampled_by_id = MAP_OF(struct event *);
	if (events_parse(&sampler->sampled, options->events ?: "cycles", err) < 0)
		return -1;
	if (!sampler->sampled.len)
		return fail_usage(err, "-e needs at least one event");
	vector_for_each(event, &sampler->sampled)
		make_sampled(*event, options);
	return init_sideband(sampler, options, err);
}

void sampler_release(struct sampler *sampler)
{
	events_release(&sampler->sampled);
	map_clear(&sampler->sampled_by_id);
	events_release(&sampler->added);
	duplicates_release(&sampler->duplicates);
	event_free(sampler->task_sideband);
	event_free(sampler->system_sideband);
	rings_release(&sampler->sample_rings);
	rings_release(&sampler->sideband_rings);
	auto_close(&sampler->epoll_fd);
}

static int open_sampled(struct sampler *sampler, const struct session *session, struct scope scope,
			struct error *err)
{
	vector_for_each(event, &sampler->sampled)
		if (event_open(*event, scope, &session->cpus, err) < 0)
			return -1;
	return 0;
}

static int open_on_thread(struct sampler *sampler, const struct session *session, pid_t tid,
			  struct error *err)
{
	struct scope scope = { SCOPE_TASK, tid };

	if (open_sampled(sampler, session, scope, err) < 0)
		return -1;
	return event_open(sampler->task_sideband, scope, &session->online_cpus, err);
}

/* A thread that has no events yet may start others, so the threads are listed until none is new. */
static int open_on_process(struct sampler *sampler, const struct session *session, pid_t pid,
			   struct error *err)
{
	SCOPED(map_clear) struct map seen = MAP_OF(char);
	size_t opened = 0, seen_before = SIZE_MAX;

	/* The command has one thread yet, and needs no /proc that shows it. */
	if (session->options->target == TARGET_COMMAND)
		return open_on_thread(sampler, session, pid, err);
	for (int listing = 0; listing < MAX_THREAD_LISTINGS && seen.len != seen_before; listing++) {
		SCOPED(vector_release) pid_list threads = procfs_threads(pid);

		seen_before = seen.len;
		vector_for_each(tid, &threads) {
			bool is_new;

			map_get_u64(&seen, *tid, &is_new);
			if (!is_new)
				continue;
			if (listing)
				duplicates_expect(&sampler->duplicates);
			if (open_on_thread(sampler, session, *tid, err) == 0)
				opened++;
			else if (err->code != ESRCH)
				return -1;
		}
	}
	return opened ? 0 : fail(err, "process %d has ended", pid);
}

static int open_on_tasks(struct sampler *sampler, const struct session *session, struct error *err)
{
	/* Without the right to watch the system, we still see the cgroups that the tasks make. */
	if (sampler->system_sideband &&
	    event_open(sampler->system_sideband, WHOLE_SYSTEM, &session->online_cpus, err) < 0) {
		if (err->code != EACCES && err->code != EPERM)
			return -1;
		event_free(TAKE(sampler->system_sideband));
		sampler->task_sideband->attr.cgroup = true;
	}
	for (size_t i = 0; i < session->pids.len; i++)
		if (open_on_process(sampler, session, session->pids.items[i], err) < 0)
			return -1;
	return 0;
}

static int open_on_cpus(struct sampler *sampler, const struct session *session, struct error *err)
{
	if (!session->cgroups.len && open_sampled(sampler, session, WHOLE_SYSTEM, err) < 0)
		return -1;
	for (size_t i = 0; i < session->cgroups.len; i++) {
		struct scope scope = { SCOPE_CGROUP, session->cgroups.items[i].fd };

		if (open_sampled(sampler, session, scope, err) < 0)
			return -1;
	}
	/* On all CPUs and cgroups: a task may map a file anywhere before it is sampled. */
	return event_open(sampler->system_sideband, WHOLE_SYSTEM, &session->online_cpus, err);
}

static int start_event(const struct event *event, struct error *err)
{
	return event->attr.enable_on_exec ? 0 : event_enable(event, err);
}

static int start_sideband(struct sampler *sampler, const struct event *event, struct error *err)
{
	if (!event)
		return 0;
	if (rings_attach(&sampler->sideband_rings, event, sampler->epoll_fd, err) < 0)
		return -1;
	return start_event(event, err);
}

static int open_with_rings(struct sampler *sampler, struct session *session, struct error *err)
{
	if ((sampler->task_sideband ? open_on_tasks : open_on_cpus)(sampler, session, err) < 0 ||
	    start_sideband(sampler, sampler->system_sideband, err) < 0 ||
	    start_sideband(sampler, sampler->task_sideband, err) < 0)
		return -1;
	vector_for_each(event, &sampler->sampled) {
		if (rings_attach(&sampler->sample_rings, *event, sampler->epoll_fd, err) < 0)
			return -1;
		sampler->has_cgroup_ids = (*event)->attr.sample_type & PERF_SAMPLE_CGROUP;
		sampler->sees_kernel |= !(*event)->attr.exclude_kernel;
	}
	return 0;
}

static void close_all(struct sampler *sampler)
{
	SCOPED(vector_release) event_list events = sampler_events(sampler);

	vector_for_each(event, &events)
		while ((*event)->fds.len)
			close((*event)->fds.items[--(*event)->fds.len].fd);
	rings_release(&sampler->sample_rings);
	rings_release(&sampler->sideband_rings);
}

int sampler_open(struct sampler *sampler, struct session *session, struct error *err)
{
	const struct options *options = session->options;
	uint64_t share = ring_allowance(session->online_cpus.len) / session->online_cpus.len;

	/* The user's other programs draw on the same allowance, so the kernel may refuse. */
	for (;;) {
		struct ring_plan plan = ring_plan(demand_of(sampler, options), share);

		follow_plan(sampler, options, plan);
		if (open_with_rings(sampler, session, err) == 0)
			break;
		if (!(sampler->sample_rings.was_refused || sampler->sideband_rings.was_refused) ||
		    share <= SMALLEST_SHARE)
			return -1;
		close_all(sampler);
		share = MIN(share, plan.sample_size + plan.sideband_size) * 3 / 4;
	}
	tell_of_frame_pointers(sampler, session, share);
	vector_for_each(event, &sampler->sampled)
		event_diagnose_lacking(*event, &session->caveats, "samples_on_some_cores",
				       AFFECTS_SAMPLES);
	return 0;
}

const struct event *sampler_event_of(struct sampler *sampler,
				     const struct perf_event_header *record)
{
	if (record->type != PERF_RECORD_SAMPLE)
		return NULL;
	if (sampler->sampled.len == 1)
		return sampler->sampled.items[0];

	uint64_t id = ((const struct sample_head *)record)->id;
	const struct event **known = map_find_u64(&sampler->sampled_by_id, id);

	if (known)
		return *known;
	vector_for_each(event, &sampler->sampled)
		vector_for_each(source, &(*event)->fds)
			*(struct event **)map_get_u64(&sampler->sampled_by_id, source->id, NULL) =
				*event;
	known = map_find_u64(&sampler->sampled_by_id, id);
	return known ? *known : NULL;
}

int sampler_add(struct sampler *sampler, const struct session *session, struct event *added,
		struct error *err)
{
	AUTO(event_free) struct event *event = added;

	make_recorded(event);
	event->attr.sample_period = 1;
	if (event_open(event, WHOLE_SYSTEM, &session->online_cpus, err) < 0)
		return -1;
	vector_add(&sampler->added, TAKE(event));
	sampler->sees_kernel = true;
	return 0;
}

int sampler_start(const struct sampler *sampler, struct error *err)
{
	/* Backwards, so that a leader starts its whole group at once. */
	for (size_t i = sampler->sampled.len; i--;)
		if (start_event(sampler->sampled.items[i], err) < 0)
			return -1;
	return 0;
}

void sampler_stop(const struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->sampled.len; i++)
		event_disable(sampler->sampled.items[i]);
}

struct rings *sampler_rings_of(struct sampler *sampler, const struct event *event)
{
	if (event == sampler->task_sideband || event == sampler->system_sideband)
		return &sampler->sideband_rings;
	vector_for_each(added, &sampler->added)
		if (*added == event)
			return NULL;
	return &sampler->sample_rings;
}

event_list sampler_events(const struct sampler *sampler)
{
	event_list events = { 0 };

	vector_append(&events, sampler->sampled.items, sampler->sampled.len);
	vector_append(&events, sampler->added.items, sampler->added.len);
	if (sampler->task_sideband)
		vector_add(&events, sampler->task_sideband);
	if (sampler->system_sideband)
		vector_add(&events, sampler->system_sideband);
	return events;
}
