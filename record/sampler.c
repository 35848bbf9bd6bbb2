#include "record/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

#include "record/sideband/procfs.h"

#if defined(__x86_64__)
#define UNWIND_REGISTERS 0xff0fffULL /* all but ds, es, fs and gs, which the kernel refuses */
#elif defined(__aarch64__)
#define UNWIND_REGISTERS ((1ULL << 33) - 1)
#else
#define UNWIND_REGISTERS 0
#endif

enum {
	DEFAULT_FREQUENCY_HZ = 999, /* out of step with timers */
	TYPICAL_SAMPLE_SIZE = 256,
	UNKNOWN_RATE_HZ = 16000,
	SMALLEST_RING = 512 * 1024,
	LARGEST_RING = 16 * 1024 * 1024,
	SIDEBAND_RING = 512 * 1024,
	UNPRIVILEGED_SIDEBAND_RING = 128 * 1024, /* of the 516 KiB that any user may lock a CPU */
	MESSAGE_RING = 2 * 1024 * 1024,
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
		/* The term stands. */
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
		notice("%s: sampling at %" PRIu64 " Hz, all that kernel.perf_event_max_sample_rate "
		       "allows",
		       event->name, limit_hz);
		attr->sample_freq = limit_hz;
	}
}

static void make_sampled(struct event *event, const struct options *options)
{
	struct perf_event_attr *attr = &event->attr;

	make_recorded(event);
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
	if (event->trace_format)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options->call_graph != CALL_GRAPH_NONE)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Newer kernels refuse a user who could see their frames through a sample's skid. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (options->call_graph == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = UNWIND_REGISTERS;
		attr->sample_stack_user = options->stack_bytes;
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

/* Room for a second of samples: a write to a busy disk can take that long. */
static size_t fitting_ring_size(const event_list *events)
{
	uint64_t bytes = 0;
	size_t size = SMALLEST_RING;

	for (size_t i = 0; i < events->len; i++) {
		const struct perf_event_attr *attr = &events->items[i]->attr;

		if (attr->sample_period)
			bytes += (attr->freq ? attr->sample_freq : UNKNOWN_RATE_HZ) *
				 (TYPICAL_SAMPLE_SIZE + attr->sample_stack_user);
	}
	while (size < MIN(bytes, LARGEST_RING))
		size *= 2;
	return size;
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
	if (options->call_graph == CALL_GRAPH_DWARF && !UNWIND_REGISTERS)
		return fail(err, "--call-graph dwarf works on x86-64 and arm64 only; use fp");
	if (events_parse(&sampler->sampled, options->events ?: "cycles", err) < 0)
		return -1;
	if (!sampler->sampled.len)
		return fail_usage(err, "-e names no event");
	vector_for_each(event, &sampler->sampled)
		make_sampled(*event, options);
	sampler->sample_rings.size = options->ring_bytes ?: fitting_ring_size(&sampler->sampled);
	sampler->sample_rings.size_is_fixed = options->ring_bytes;
	sampler->message_rings.size = MAX(options->ring_bytes, MESSAGE_RING);
	sampler->sideband_rings.size = MAX(options->ring_bytes / 4, SIDEBAND_RING);
	return init_sideband(sampler, options, err);
}

void sampler_release(struct sampler *sampler)
{
	events_release(&sampler->sampled);
	vector_for_each(added, &sampler->added)
		event_free(added->event);
	vector_release(&sampler->added);
	event_free(sampler->task_sideband);
	event_free(sampler->system_sideband);
	rings_release(&sampler->sample_rings);
	rings_release(&sampler->message_rings);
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

static int open_on_process(struct sampler *sampler, const struct session *session, pid_t pid,
			   struct error *err)
{
	SCOPED(vector_release) pid_list threads = procfs_threads(pid);
	size_t opened = 0;

	/* The command has one thread yet, and needs no /proc that shows it. */
	if (session->options->target == TARGET_COMMAND) {
		threads.len = 0;
		vector_add(&threads, pid);
	}
	vector_for_each(tid, &threads) {
		struct scope scope = { SCOPE_TASK, *tid };

		if (open_sampled(sampler, session, scope, err) == 0 &&
		    event_open(sampler->task_sideband, scope, &session->online_cpus, err) == 0)
			opened++;
		else if (err->code != ESRCH)
			return -1;
	}
	return opened ? 0 : fail(err, "process %d has ended", pid);
}

static int open_on_tasks(struct sampler *sampler, const struct session *session, struct error *err)
{
	/* Who may not watch the system still learns of the cgroups that the tasks make. */
	if (event_open(sampler->system_sideband, WHOLE_SYSTEM, &session->online_cpus, err) < 0) {
		if (err->code != EACCES && err->code != EPERM)
			return -1;
		event_free(TAKE(sampler->system_sideband));
		sampler->task_sideband->attr.cgroup = true;
		sampler->sideband_rings.size = UNPRIVILEGED_SIDEBAND_RING;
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
	/* On all CPUs and cgroups: a task may map a file anywhere before it comes our way. */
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

int sampler_open(struct sampler *sampler, struct session *session, struct error *err)
{
	if ((sampler->task_sideband ? open_on_tasks : open_on_cpus)(sampler, session, err) < 0 ||
	    start_sideband(sampler, sampler->system_sideband, err) < 0 ||
	    start_sideband(sampler, sampler->task_sideband, err) < 0)
		return -1;
	/* Last, so that it is the largest rings that give way to a lock limit. */
	vector_for_each(event, &sampler->sampled) {
		if (rings_attach(&sampler->sample_rings, *event, sampler->epoll_fd, err) < 0)
			return -1;
		sampler->has_cgroup_ids = (*event)->attr.sample_type & PERF_SAMPLE_CGROUP;
		sampler->sees_kernel |= !(*event)->attr.exclude_kernel;
	}
	return 0;
}

int sampler_add(struct sampler *sampler, const struct session *session, struct addon_event added,
		struct error *err)
{
	AUTO(event_free) struct event *event = added.event;

	make_recorded(event);
	event->attr.sample_type |= PERF_SAMPLE_RAW;
	event->attr.sample_period = 1;
	if (event_open(event, WHOLE_SYSTEM, &session->online_cpus, err) < 0 ||
	    rings_attach(&sampler->message_rings, event, sampler->epoll_fd, err) < 0 ||
	    event_enable(event, err) < 0)
		return -1;
	added.event = TAKE(event);
	vector_add(&sampler->added, added);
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

event_list sampler_events(const struct sampler *sampler)
{
	event_list events = { 0 };

	vector_append(&events, sampler->sampled.items, sampler->sampled.len);
	for (size_t i = 0; i < sampler->added.len; i++)
		vector_add(&events, sampler->added.items[i].event);
	if (sampler->task_sideband)
		vector_add(&events, sampler->task_sideband);
	if (sampler->system_sideband)
		vector_add(&events, sampler->system_sideband);
	return events;
}
