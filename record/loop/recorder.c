#include "record/loop/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "record/collect/collector.h"
#include "record/loop/files.h"
#include "record/loop/header.h"
#include "record/loop/hotplug.h"
#include "record/loop/services.h"
#include "record/loop/target.h"
#include "record/loop/thinning.h"
#include "record/loop/workload.h"
#include "record/meters/meters.h"
#include "record/sideband/kernel.h"
#include "record/stacks/runtimes/runtimes.h"

enum { HIGHEST_PRIORITY = -20, MAX_WAKEUPS = 64, KEPT_HEAP = 32 << 20, SPARE_DESCRIPTORS = 4 };

struct recorder {
	struct session session;
	struct workload workload;
	struct sampler sampler;
	struct round round;
	struct services services;
	struct files files;
	struct hotplug hotplug;
	struct thinning thinning;
	struct kernel_text kernel_text;

	uint64_t start_ns, file_start_ns, interval_start_ns;
	uint64_t settled_ns; /* of the last NOTE_SETTLED, or the file's start */
	bool has_stopped;
	size_t most_cgroups; /* sampled in one file */
};

static uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static int begin_file(struct recorder *recorder, uint64_t start_ns, struct error *err)
{
	recorder->file_start_ns = recorder->interval_start_ns = recorder->settled_ns = start_ns;
	if (files_begin(&recorder->files, start_ns, err) < 0)
		return -1;
	ADDONS_CALL(&recorder->session, begin_file, start_ns);
	return 0;
}

static int describe_host(struct recorder *recorder, struct error *err)
{
	if (recorder->sampler.sees_kernel)
		kernel_describe(&recorder->kernel_text, &recorder->session);
	cgroup_names_write(&recorder->round.cgroup_names);
	processes_describe(&recorder->round.processes, 0);
	return files_flush(&recorder->files, recorder->file_start_ns, err);
}

static int end_file(struct recorder *recorder, uint64_t end_ns, struct error *err)
{
	recorder->most_cgroups =
		MAX(recorder->most_cgroups, recorder->round.cgroup_names.nr_sampled);
	return files_end(&recorder->files, end_ns, err);
}

static int end_interval(struct recorder *recorder, uint64_t end_ns, struct error *err)
{
	struct session *session = &recorder->session;
	uint64_t start_ns = EXCHANGE(recorder->interval_start_ns, end_ns);

	vector_for_each(addon, &recorder->session.addons)
		if ((*addon)->ops->flush && (*addon)->ops->flush(*addon, start_ns, end_ns, err) < 0)
			return -1;
	round_run(&recorder->round, end_ns);
	if (session->file_ends) {
		losses_end_file(&recorder->round.losses, &recorder->sampler, session->writer,
				recorder->has_stopped);
		thinning_end_file(&recorder->thinning, &recorder->sampler, session);
	}
	if (EXCHANGE(recorder->round.losses.sideband_is_stale, false)) {
		cgroup_names_rescan(&recorder->round.cgroup_names);
		processes_scan(&recorder->round.processes);
		recorder->round.owes_description = true;
	}
	if (EXCHANGE(recorder->round.owes_description, false))
		processes_describe(&recorder->round.processes, end_ns);
	/* A task is still sampled on its way out, after the record of its exit. */
	processes_forget(&recorder->round.processes, start_ns - MIN(start_ns, NSEC_PER_SEC));
	root_only_ids_end_interval(&recorder->round.root_only_ids, session);
	round_mark_end(&recorder->round, end_ns);
	return files_flush(&recorder->files, end_ns, err);
}

/* A round after the interval's end also brings the samples that were being taken just then. */
static int run_round(struct recorder *recorder, uint64_t time_ns, struct error *err)
{
	uint64_t end_ns = recorder->interval_start_ns;

	round_run(&recorder->round, time_ns);
	if (recorder->settled_ns == end_ns || !session_is_settled(&recorder->session, end_ns))
		return 0;
	recorder->settled_ns = end_ns;
	writer_note(recorder->session.writer, NOTE_SETTLED, end_ns, NULL, 0);
	return files_flush(&recorder->files, end_ns, err);
}

static int rotate(struct recorder *recorder, uint64_t rotation_ns, struct error *err)
{
	recorder->session.file_ends = true;
	if (end_interval(recorder, rotation_ns, err) < 0 ||
	    end_file(recorder, rotation_ns, err) < 0)
		return -1;
	cgroup_names_prepare(&recorder->round.cgroup_names);
	return begin_file(recorder, rotation_ns, err) < 0 ? -1 : describe_host(recorder, err);
}

/*
 * For each BPF object, libbpf makes and frees two copies of the kernel's types, of some 6 MB each.
 * Faulting those in anew each time would be a tenth of the start.
 */
static int join_meters(struct session *session, struct error *err)
{
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
	runtimes_join(session);

	int result = meters_join(session, err);

	malloc_trim(0);
	return result;
}

/* Some descriptors are held back meanwhile: without them, /proc would later seem empty. */
static int open_events(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;
	int spare[SPARE_DESCRIPTORS], result;

	for (size_t i = 0; i < ARRAY_SIZE(spare); i++)
		spare[i] = fcntl(recorder->sampler.epoll_fd, F_DUPFD_CLOEXEC, 0);
	result =
		sampler_open(&recorder->sampler, session, err) < 0 ? -1 : join_meters(session, err);
	for (size_t i = 0; i < ARRAY_SIZE(spare); i++)
		auto_close(&spare[i]);
	return result;
}

/* Finds every mistake in the command line before anything runs. */
static int prepare(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;
	const struct options *options = session->options;

	if (sampler_init(&recorder->sampler, options, err) < 0 ||
	    output_open(&recorder->files.output, options, err) < 0 ||
	    workload_init(&recorder->workload, options->command, err) < 0 ||
	    target_resolve(session, err) < 0 || collector_join(session, err) < 0 ||
	    workload_fork(&recorder->workload, err) < 0)
		return -1;
	/* The children are forked, so they do not inherit it. Without CAP_SYS_NICE it fails. */
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);

	recorder->sampler.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (recorder->sampler.epoll_fd < 0)
		return fail_errno(err, "cannot create an epoll instance");
	if (workload_watch(&recorder->workload, &session->pids, recorder->sampler.epoll_fd, err) <
	    0)
		return -1;
	if (options->target == TARGET_COMMAND)
		vector_add(&session->pids, recorder->workload.pid);
	hotplug_init(&recorder->hotplug, &recorder->round, &recorder->files.description);
	stacks_join(session, &recorder->sampler.sampled, recorder->sampler.epoll_fd);
	return open_events(recorder, err);
}

/* The side-band is on already, so it reports whatever starts during these scans. */
static int scan_host(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;

	cgroup_names_init(&recorder->round.cgroup_names, session);
	header_describe(&recorder->files.description, session, &recorder->sampler,
			cgroup_names_hierarchy(&recorder->round.cgroup_names));
	vector_for_each(event, &recorder->files.description.events)
		if (recorder->files.output.is_stream && event->ids.len > MAX_PIPE_IDS)
			return fail(err,
				    "the pipe format allows %d file descriptors for an event, and "
				    "'%s' has %zu; write to a file instead",
				    MAX_PIPE_IDS, event->name, event->ids.len);
	if (recorder->sampler.sees_kernel)
		recorder->kernel_text = kernel_find_text();
	cgroup_names_prepare(&recorder->round.cgroup_names);
	processes_scan(&recorder->round.processes);
	return 0;
}

static int start(struct recorder *recorder, struct error *err)
{
	recorder->start_ns = now_ns();
	if (begin_file(recorder, recorder->start_ns, err) < 0)
		return -1;
	vector_for_each(addon, &recorder->session.addons)
		if ((*addon)->ops->start &&
		    (*addon)->ops->start(*addon, recorder->start_ns, err) < 0)
			return -1;
	/* Describing takes a while on a large host, and the meters are to cover that time too. */
	if (describe_host(recorder, err) < 0 || sampler_start(&recorder->sampler, err) < 0 ||
	    workload_start(&recorder->workload, err) < 0)
		return -1;
	spills_start(&recorder->round.spills);
	return output_start(&recorder->files.output, err);
}

/* The first multiple of `step_ns` from the start that is later than `last_ns`, or never. */
static uint64_t next_due(const struct recorder *recorder, uint64_t step_ns, uint64_t last_ns)
{
	return step_ns ? last_ns + step_ns - (last_ns - recorder->start_ns) % step_ns : UINT64_MAX;
}

/* Returns when a ring is filling up, a signal has come, or it is time for a round. */
static void wait_until(const struct recorder *recorder, uint64_t due_ns)
{
	struct epoll_event wakeups[MAX_WAKEUPS];
	uint64_t left_ns = due_ns - MIN(due_ns, now_ns());

	epoll_wait(recorder->sampler.epoll_fd, wakeups, MAX_WAKEUPS,
		   howmany(MIN(left_ns, stacks_round_ns(recorder->session.stacks)), NSEC_PER_MSEC));
}

static int run(struct recorder *recorder, struct error *err)
{
	const struct options *options = recorder->session.options;
	uint64_t end_ns = next_due(recorder, options->duration_ns, recorder->start_ns);

	for (;;) {
		uint64_t rotation_ns =
			next_due(recorder, options->rotate_ns, recorder->file_start_ns);
		uint64_t flush_ns =
			next_due(recorder, options->interval_ns, recorder->interval_start_ns);
		int result = 0;

		wait_until(recorder, MIN(end_ns, MIN(rotation_ns, flush_ns)));

		uint64_t time_ns = now_ns();

		if (workload_is_over(&recorder->workload) || time_ns >= end_ns)
			return 0;
		hotplug_check(&recorder->hotplug, time_ns);
		if (time_ns >= rotation_ns)
			result = rotate(recorder, time_ns, err);
		else if (time_ns >= flush_ns || writer_failed(recorder->session.writer))
			result = end_interval(recorder, time_ns, err);
		else
			result = run_round(recorder, time_ns, err);
		if (result < 0 || files_close(&recorder->files, false, err) < 0)
			return -1;
	}
}

static int stop(struct recorder *recorder, struct error *err)
{
	sampler_stop(&recorder->sampler);

	uint64_t end_ns = now_ns();

	recorder->session.file_ends = recorder->has_stopped = true;
	ADDONS_CALL(&recorder->session, stop, end_ns);
	if (end_interval(recorder, end_ns, err) < 0)
		return -1;
	ADDONS_CALL(&recorder->session, finish);
	if (end_file(recorder, end_ns, err) < 0)
		return -1;
	return files_close(&recorder->files, true, err);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_summary(const struct recorder *recorder)
{
	uint64_t files = recorder->files.nr_files, lost = recorder->round.losses.in_closed_files;
	AUTO_FREE char *place = files > 1 ? xasprintf("%" PRIu64 " files, the last %s", files,
						      recorder->files.output.closing.path) :
					    xstrdup(recorder->files.output.closing.path);

	notice("%" PRIu64 " sample%s, %s%zu cgroup%s%s, %" PRIu64 " lost%s, %.2f MB in %s",
	       recorder->round.nr_samples, plural(recorder->round.nr_samples),
	       files > 1 ? "up to " : "", recorder->most_cgroups, plural(recorder->most_cgroups),
	       files > 1 ? " a file" : "", lost, losses_remedy(&recorder->round.losses),
	       recorder->files.nr_bytes / 1e6, place);
}

static void recorder_release(struct recorder *recorder)
{
	spills_release(&recorder->round.spills);
	session_free_addons(&recorder->session);
	files_release(&recorder->files);
	hotplug_release(&recorder->hotplug);
	thinning_release(&recorder->thinning);
	sampler_release(&recorder->sampler);
	workload_close(&recorder->workload);
	round_release(&recorder->round);
	diagnostics_clear(&recorder->session.diagnostics);
	diagnostics_clear(&recorder->session.caveats);
	target_release(&recorder->session);
}

int record(const struct options *options, struct error *err)
{
	SCOPED(recorder_release)
	struct recorder recorder = {
		.session = { .options = options,
			     .diagnostics = NO_DIAGNOSTICS,
			     .caveats = NO_DIAGNOSTICS },
		.workload = NO_WORKLOAD,
		.hotplug = NO_HOTPLUG,
		.sampler.epoll_fd = -1,
	};

	files_init(&recorder.files, &recorder.session, &recorder.workload);
	round_init(&recorder.round, &recorder.session, &recorder.sampler);
	services_init(&recorder.services, &recorder.round);
	if (prepare(&recorder, err) < 0 || scan_host(&recorder, err) < 0 ||
	    start(&recorder, err) < 0 || run(&recorder, err) < 0 || stop(&recorder, err) < 0) {
		/* Otherwise a service that is restarted would never get as far as deleting. */
		if (err->code == ENOSPC || err->code == EDQUOT)
			output_prune(&recorder.files.output);
		return -1;
	}
	print_summary(&recorder);
	return workload_finish(&recorder.workload);
}
