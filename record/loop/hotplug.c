#include "record/loop/hotplug.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "record/events/open.h"
#include "record/events/parse.h"
#include "record/sideband/process.h"

/* A machine that wakes from sleep brings its CPUs back without a uevent. */
#define LOOK_NS NSEC_PER_SEC

static uint64_t generation_of(int cpu)
{
	AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/cpu%d/topology", cpu);
	struct stat folder;

	return stat(path, &folder) < 0 ? 1 : folder.st_ino;
}

static uint64_t *known_generation(struct hotplug *hotplug, int cpu)
{
	while (hotplug->generations.len <= (size_t)cpu)
		vector_add(&hotplug->generations, 0);
	return &hotplug->generations.items[cpu];
}

static uint64_t count_uevents(const struct hotplug *hotplug)
{
	char digits[32] = "";

	if (pread(hotplug->uevents_fd, digits, sizeof(digits) - 1, 0) < 0)
		return 0;
	return strtoull(digits, NULL, 10);
}

void hotplug_init(struct hotplug *hotplug, struct round *round,
		  struct file_description *description)
{
	*hotplug = (struct hotplug){ round, description, .id_aliases = MAP_OF(uint64_t) };
	description->id_aliases = &hotplug->id_aliases;
	hotplug->uevents_fd = open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC);
	hotplug->checked_ns = hotplug->looked_ns = clock_ns(CLOCK_MONOTONIC);
	vector_for_each(cpu, &round->session->online_cpus)
		*known_generation(hotplug, *cpu) = generation_of(*cpu);
}

void hotplug_release(struct hotplug *hotplug)
{
	map_clear(&hotplug->id_aliases);
	vector_release(&hotplug->generations);
	auto_close(&hotplug->uevents_fd);
}

/* sysfs calls a CPU online a moment before it accepts events. */
static bool accepts_events(int cpu)
{
	struct error err;
	AUTO(event_free) struct event *probe = event_parse("dummy:u", &err);

	return !probe || event_open(probe, WHOLE_SYSTEM, &(cpu_list){ &cpu, 1, 1 }, &err) == 0 ||
	       err.code != ENODEV;
}

/* A task cannot inherit what its parent got later, so each thread needs descriptors of its own. */
static int open_on_threads(const struct processes *processes, struct event *event, int cpu,
			   struct error *err)
{
	map_for_each(struct process, process, &processes->by_pid) {
		vector_for_each(thread, &process->threads) {
			struct scope scope = { SCOPE_TASK, thread->tid };

			if (thread->ended_ns || (!event->attr.inherit &&
						 !event_fd_on(event, scope, event->fds.items->cpu)))
				continue;
			if (event_open(event, scope, &(cpu_list){ &cpu, 1, 1 }, err) < 0 &&
			    err->code != ESRCH && !event_is_unsupported(err))
				return -1;
		}
	}
	return 0;
}

static bool is_open_on(const struct event *event, int cpu)
{
	vector_for_each(source, &event->fds)
		if (source->cpu == cpu)
			return true;
	return false;
}

/* `file_id` is one by which the file knows the event. */
static int reopen_event(struct hotplug *hotplug, struct event *event, uint64_t file_id, int cpu,
			struct error *err)
{
	struct sampler *sampler = hotplug->round->sampler;
	struct rings *rings = sampler_rings_of(sampler, event);
	bool on_tasks = event->fds.items->scope.kind == SCOPE_TASK;

	if (!rings || (on_tasks && is_open_on(event, cpu)) ||
	    (rings == &sampler->sample_rings && !cpus_contain(&hotplug->round->session->cpus, cpu)))
		return 0;
	/* Readers take the difference between the values of one id, and those would start anew. */
	if (event->attr.sample_type & PERF_SAMPLE_READ)
		return fail(err, "a group with :S cannot be opened again");
	if (on_tasks ? open_on_threads(&hotplug->round->processes, event, cpu, err) :
		       event_reopen(event, cpu, err))
		return -1;

	struct event part = event_part_on(event, cpu);
	int result = rings_attach(rings, &part, sampler->epoll_fd, err) ?: event_enable(&part, err);

	vector_for_each(source, &part.fds)
		*(uint64_t *)map_get_u64(&hotplug->id_aliases, source->id, NULL) = file_id;
	vector_release(&part.fds);
	return result;
}

static void diagnose_failure(struct session *session, int cpu, const struct error *err)
{
	struct diagnostics *both[] = { &session->diagnostics, &session->caveats };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		diagnose(both[i], "cpu_not_recorded", AFFECTS_ALL, 1,
			 "CPU %d came online and is not fully recorded (%s); start cgrec again",
			 cpu, err->message);
}

static void reopen_cpu(struct hotplug *hotplug, int cpu, uint64_t since_ns)
{
	struct session *session = hotplug->round->session;
	const cpu_list *asked = &session->options->cpus;
	SCOPED(vector_release) event_list events = sampler_events(hotplug->round->sampler);
	struct error err;

	cpus_add(&session->online_cpus, cpu);
	if (!asked->len || cpus_contain(asked, cpu))
		cpus_add(&session->cpus, cpu);
	for (size_t i = 0; i < events.len; i++)
		if (reopen_event(hotplug, events.items[i],
				 hotplug->description->events.items[i].ids.items[0], cpu, &err) < 0)
			diagnose_failure(session, cpu, &err);
	session_describe_again(session, FROM_PROC);
	if (!cpus_contain(&session->cpus, cpu))
		return;
	vector_for_each(addon, &session->addons)
		if ((*addon)->ops->cpu_online && (*addon)->ops->cpu_online(*addon, cpu, &err) < 0)
			diagnose_failure(session, cpu, &err);

	uint64_t gap_ms = howmany(clock_ns(CLOCK_MONOTONIC) - since_ns, NSEC_PER_MSEC);

	diagnose(&session->diagnostics, "cpu_gap_ms", AFFECTS_ALL, gap_ms,
		 "CPU %d came online and is now recorded; up to %llu ms of its work may be missing",
		 cpu, (unsigned long long)gap_ms);
}

void hotplug_check(struct hotplug *hotplug, uint64_t now_ns)
{
	if (now_ns < hotplug->checked_ns + ROUND_NS / 2)
		return;

	uint64_t nr_uevents = count_uevents(hotplug);
	uint64_t since_ns = EXCHANGE(hotplug->checked_ns, now_ns);
	SCOPED(vector_release) cpu_list online = { 0 };
	struct error ignored;

	if (EXCHANGE(hotplug->nr_uevents, nr_uevents) == nr_uevents) {
		if (now_ns < hotplug->looked_ns + LOOK_NS)
			return;
		since_ns = hotplug->looked_ns;
	}
	hotplug->looked_ns = now_ns;
	if (cpus_read_online(&online, &ignored) < 0)
		return;
	vector_for_each(cpu, &online) {
		uint64_t generation = generation_of(*cpu);

		if (generation != *known_generation(hotplug, *cpu) && accepts_events(*cpu)) {
			*known_generation(hotplug, *cpu) = generation;
			spills_pause(&hotplug->round->spills);
			reopen_cpu(hotplug, *cpu, since_ns);
			spills_resume(&hotplug->round->spills);
		}
	}
}
