#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/text.h"
#include "record/collect/collector.h"
#include "record/header.h"
#include "record/meters/meters.h"
#include "record/target.h"

enum { HIGHEST_PRIORITY = -20, MAX_WAKEUPS = 64, KEPT_HEAP = 32 << 20, SPARE_DESCRIPTORS = 4 };

static uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static void write_diagnostics(struct recorder *recorder, uint64_t time_ns)
{
	struct session *session = &recorder->session;

	diagnostics_for_each(diagnostic, &session->diagnostics) {
		SCOPED(vector_release) byte_vector pairs = { 0 };
		bool is_new;

		note_add_diagnostic(&pairs, diagnostic);
		writer_note(session->writer, NOTE_DIAGNOSTIC, time_ns, pairs.items, pairs.len);
		map_get(&recorder->told, diagnostic->name, strlen(diagnostic->name), &is_new);
		if (is_new && !text_equal(diagnostic->affects, AFFECTS_NOTHING))
			notice("%s", diagnostic->detail);
	}
	diagnostics_clear(&session->diagnostics);
}

static int fail_write(const struct recorder *recorder, struct error *err)
{
	const struct output *output = &recorder->output;

	errno = err->code;
	if (output->is_stream || !output->started)
		return fail_errno(err, "cannot write to %s", output->path);
	return fail(err, "cannot write %s: %m; what was written before can be loaded",
		    output->hidden_path ?: output->path);
}

static int flush_file(struct recorder *recorder, uint64_t time_ns, struct error *err)
{
	write_diagnostics(recorder, time_ns);
	return writer_flush(recorder->session.writer, err) < 0 ? fail_write(recorder, err) : 0;
}

static int begin_file(struct recorder *recorder, uint64_t start_ns, struct error *err)
{
	struct session *session = &recorder->session;

	recorder->file_start_ns = recorder->interval_start_ns = start_ns;
	header_set_start(&recorder->description, start_ns);
	session->file_ends = false;
	session->writer = writer_new(recorder->output.fd, !recorder->output.is_stream,
				     &recorder->description);
	diagnostics_for_each(caveat, &session->caveats)
		diagnose(&session->diagnostics, caveat->name, caveat->affects, 1, "%s",
			 caveat->detail);
	ADDONS_CALL(recorder, begin_file, start_ns);
	if (recorder->sampler.sees_kernel)
		kernel_describe(&recorder->kernel_text, session);
	cgroup_names_write(&recorder->cgroup_names);
	processes_describe(&recorder->processes, 0);
	return flush_file(recorder, start_ns, err);
}

static int end_file(struct recorder *recorder, uint64_t end_ns, struct error *err)
{
	write_diagnostics(recorder, end_ns);
	if (writer_finish(recorder->session.writer, end_ns, err) < 0)
		return fail_write(recorder, err);
	recorder->nr_files++;
	recorder->nr_bytes += writer_size(recorder->session.writer);
	recorder->most_cgroups = MAX(recorder->most_cgroups, recorder->cgroup_names.nr_sampled);
	writer_free(TAKE(recorder->session.writer));
	return output_close(&recorder->output, err);
}

static int end_interval(struct recorder *recorder, uint64_t end_ns, struct error *err)
{
	struct session *session = &recorder->session;
	uint64_t start_ns = EXCHANGE(recorder->interval_start_ns, end_ns);

	vector_for_each(addon, &recorder->addons)
		if ((*addon)->ops->flush && (*addon)->ops->flush(*addon, start_ns, end_ns, err) < 0)
			return -1;
	round_run(recorder, end_ns);
	if (session->file_ends)
		losses_end_file(recorder);
	if (EXCHANGE(recorder->losses.sideband_is_stale, false)) {
		cgroup_names_rescan(&recorder->cgroup_names);
		processes_scan(&recorder->processes);
		processes_describe(&recorder->processes, end_ns);
	}
	/* A task is still sampled on its way out, after the record of its exit. */
	processes_forget(&recorder->processes, start_ns - MIN(start_ns, NSEC_PER_SEC));
	mute_ids_end_interval(&recorder->mute_ids, session);
	writer_end_round(session->writer);
	return flush_file(recorder, end_ns, err);
}

static int rotate(struct recorder *recorder, uint64_t seam_ns, struct error *err)
{
	recorder->session.file_ends = true;
	if (end_interval(recorder, seam_ns, err) < 0 || end_file(recorder, seam_ns, err) < 0 ||
	    output_next(&recorder->output, err) < 0)
		return -1;
	cgroup_names_prepare(&recorder->cgroup_names);
	return begin_file(recorder, seam_ns, err);
}

/*
 * For each BPF object, libbpf makes and frees two copies of the kernel's types, of some 6 MB each.
 * Faulting those in anew each time would be a tenth of the start.
 */
static int join_meters(struct session *session, struct error *err)
{
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);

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

/* All that can be wrong with the command line shows here, before anything runs. */
static int prepare(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;
	const struct options *options = session->options;

	if (sampler_init(&recorder->sampler, options, err) < 0 ||
	    output_open(&recorder->output, options, err) < 0 ||
	    workload_init(&recorder->workload, options->command, err) < 0 ||
	    target_resolve(session, err) < 0 ||
	    collector_join(session, recorder->output.fd, err) < 0 ||
	    workload_fork(&recorder->workload, err) < 0)
		return -1;
	/* Both children exist, so this is ours alone. Without CAP_SYS_NICE we stay as we are. */
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);

	recorder->sampler.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (recorder->sampler.epoll_fd < 0)
		return fail_errno(err, "cannot make an epoll set");
	if (workload_watch(&recorder->workload, &session->pids, recorder->sampler.epoll_fd, err) <
	    0)
		return -1;
	if (options->target == TARGET_COMMAND)
		vector_add(&session->pids, recorder->workload.pid);
	return open_events(recorder, err);
}

/* The side-band is on already, so that nothing can come into being unseen behind the walks. */
static int take_census(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;

	cgroup_names_init(&recorder->cgroup_names, session);
	header_describe(&recorder->description, session, &recorder->sampler,
			cgroup_names_hierarchy(&recorder->cgroup_names));
	vector_for_each(event, &recorder->description.events)
		if (recorder->output.is_stream && event->ids.len > MAX_PIPE_IDS)
			return fail(err,
				    "a pipe cannot describe more than %d descriptors of an event, "
				    "and '%s' has %zu; write to a file",
				    MAX_PIPE_IDS, event->name, event->ids.len);
	if (recorder->sampler.sees_kernel)
		recorder->kernel_text = kernel_find_text();
	cgroup_names_prepare(&recorder->cgroup_names);
	processes_scan(&recorder->processes);
	return 0;
}

static int start(struct recorder *recorder, struct error *err)
{
	recorder->start_ns = now_ns();
	if (begin_file(recorder, recorder->start_ns, err) < 0)
		return -1;
	vector_for_each(addon, &recorder->addons)
		if ((*addon)->ops->start &&
		    (*addon)->ops->start(*addon, recorder->start_ns, err) < 0)
			return -1;
	if (sampler_start(&recorder->sampler, err) < 0 ||
	    workload_start(&recorder->workload, err) < 0)
		return -1;
	return output_start(&recorder->output, err);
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
		   howmany(MIN(left_ns, ROUND_NS), NSEC_PER_MSEC));
}

static int run(struct recorder *recorder, struct error *err)
{
	const struct options *options = recorder->session.options;
	uint64_t end_ns = next_due(recorder, options->duration_ns, recorder->start_ns);

	for (;;) {
		uint64_t seam_ns = next_due(recorder, options->rotate_ns, recorder->file_start_ns);
		uint64_t flush_ns =
			next_due(recorder, options->interval_ns, recorder->interval_start_ns);
		int result = 0;

		wait_until(recorder, MIN(end_ns, MIN(seam_ns, flush_ns)));

		uint64_t time_ns = now_ns();

		if (workload_is_over(&recorder->workload) || time_ns >= end_ns)
			return 0;
		if (time_ns >= seam_ns)
			result = rotate(recorder, time_ns, err);
		else if (time_ns >= flush_ns || writer_failed(recorder->session.writer))
			result = end_interval(recorder, time_ns, err);
		else
			round_run(recorder, time_ns);
		if (result < 0)
			return -1;
	}
}

static int stop(struct recorder *recorder, struct error *err)
{
	sampler_stop(&recorder->sampler);

	uint64_t end_ns = now_ns();

	recorder->session.file_ends = recorder->has_stopped = true;
	ADDONS_CALL(recorder, stop, end_ns);
	if (end_interval(recorder, end_ns, err) < 0)
		return -1;
	ADDONS_CALL(recorder, finish);
	return end_file(recorder, end_ns, err);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_summary(const struct recorder *recorder)
{
	uint64_t files = recorder->nr_files, lost = recorder->losses.in_closed_files;
	AUTO_FREE char *place = files > 1 ? xasprintf("%" PRIu64 " files, the last %s", files,
						      recorder->output.path) :
					    xstrdup(recorder->output.path);

	notice("%" PRIu64 " sample%s, %s%zu cgroup%s%s, %" PRIu64 " lost%s, %.2f MB in %s",
	       recorder->nr_samples, plural(recorder->nr_samples), files > 1 ? "up to " : "",
	       recorder->most_cgroups, plural(recorder->most_cgroups), files > 1 ? " a file" : "",
	       lost, losses_remedy(&recorder->losses), recorder->nr_bytes / 1e6, place);
}

static void recorder_release(struct recorder *recorder)
{
	while (recorder->addons.len) {
		struct addon *addon = recorder->addons.items[--recorder->addons.len];

		if (addon->ops->free)
			addon->ops->free(addon);
	}
	vector_release(&recorder->addons);
	writer_free(recorder->session.writer);
	output_release(&recorder->output);
	header_release(&recorder->description);
	sampler_release(&recorder->sampler);
	workload_close(&recorder->workload);
	processes_release(&recorder->processes);
	cgroup_names_release(&recorder->cgroup_names);
	map_clear(&recorder->round.sampled);
	vector_release(&recorder->round.sideband);
	vector_release(&recorder->round.queue);
	map_clear(&recorder->told);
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
		.sampler.epoll_fd = -1,
		.output = NO_OUTPUT,
		.round.sampled = MAP_OF(struct sampled_process),
		.told = MAP_OF(char),
	};

	processes_init(&recorder.processes, &recorder.session);
	if (prepare(&recorder, err) < 0 || take_census(&recorder, err) < 0 ||
	    start(&recorder, err) < 0 || run(&recorder, err) < 0 || stop(&recorder, err) < 0)
		return -1;
	print_summary(&recorder);
	return workload_finish(&recorder.workload);
}
