/* The loader of bpf/offcpu.bpf.c: turns its messages and sums into ordinary samples. */
#include "bpf/offcpu.h"

#include <bpf/bpf.h>
#include <offcpu.skel.h>
#include <sys/param.h>

#include "perfdata/sample.h"
#include "record/meters/bpf.h"
#include "record/meters/meters.h"

enum { SUMS_PER_CPU = 8192 };

struct offcpu {
	struct addon addon;
	struct session *session;
	struct offcpu_bpf *bpf;
	const struct event *event;
	uint64_t max_frames; /* the kernel's limit; a stack that reaches one was probably deeper */
	uint64_t end_ns; /* 0 until the recording has one */
	/* For even and odd generations: by sleep_key, the sleep_message * that began a sum. */
	struct map first_sleeps[2];
	uint64_t flush_ns;
};

static size_t size_of(const struct sleep_message *message)
{
	return SLEEP_HEAD_SIZE +
	       (message->nr_user_frames + message->nr_kernel_frames) * sizeof(*message->frames);
}

static size_t append_frames(const struct offcpu *offcpu, uint64_t *chain, uint64_t context,
			    const __u64 *frames, size_t count)
{
	size_t len = 0;

	if (!count)
		return 0;
	chain[len++] = context;
	for (size_t i = 0; i < count; i++)
		chain[len++] = frames[i];
	if (count >= MIN(offcpu->max_frames, MAX_FRAMES))
		chain[len++] = CONTEXT_CUT;
	return len;
}

/* As in perf, the sample is placed in the innermost user frame: the call that blocked. */
static void write_sleep(const struct offcpu *offcpu, const struct sleep_message *message,
			uint64_t length_ns, uint64_t end_ns)
{
	uint64_t chain[2 * (MAX_FRAMES + 2)];
	size_t len =
		append_frames(offcpu, chain, PERF_CONTEXT_KERNEL,
			      message->frames + message->nr_user_frames, message->nr_kernel_frames);

	len += append_frames(offcpu, chain + len, PERF_CONTEXT_USER, message->frames,
			     message->nr_user_frames);
	session_write_sample(offcpu->session, offcpu->event,
			     &(struct made_sample){
				     .pid = message->pid,
				     .tid = message->key.tid,
				     .cpu = message->cpu,
				     .time_ns = end_ns,
				     .period = length_ns,
				     .cgroup_id = message->key.cgroup_id,
				     .ip = len ? message->frames[0] : 0,
				     .in_kernel = !message->nr_user_frames,
				     .chain = chain,
				     .chain_len = len,
			     });
}

static void offcpu_sample(struct addon *addon, const struct sample *sample)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);
	struct sleep_message message;

	/* Raw data is not aligned. */
	memcpy(&message, sample->raw, MIN(sample->raw_size, sizeof(message)));
	if (!message.key.generation) {
		/* One that ended while its file was being closed must not make the file longer. */
		uint64_t latest_ns = offcpu->session->file_ends ? offcpu->flush_ns : UINT64_MAX;

		write_sleep(offcpu, &message, message.sum.length_ns,
			    MIN(message.sum.end_ns, latest_ns));
		return;
	}

	struct sleep_message **first = map_get(&offcpu->first_sleeps[message.key.generation % 2],
					       &message.key, sizeof(message.key), NULL);

	free(EXCHANGE(*first, xmemdup(&message, size_of(&message))));
}

static void write_sum(void *context, const void *raw_key, const void *value)
{
	struct offcpu *offcpu = context;
	const struct sleep_key *key = raw_key;
	const struct sleep_sum *sum = value;
	struct sleep_message **first =
		map_find(&offcpu->first_sleeps[key->generation % 2], key, sizeof(*key));

	if (first)
		write_sleep(offcpu, *first, sum->length_ns, MIN(sum->end_ns, offcpu->flush_ns));
	else
		__atomic_fetch_add(&offcpu->bpf->bss->losses[SLEEP_NOT_SENT], 1, __ATOMIC_RELAXED);
}

static void forget(struct map *first_sleeps)
{
	map_for_each(struct sleep_message *, first, first_sleeps)
		free(*first);
	map_clear(first_sleeps);
}

static int visit_sleepers(struct offcpu *offcpu, const struct bpf_link *iterator,
			  uint64_t boundary_ns, struct error *err)
{
	SCOPED(vector_release) byte_vector messages = { 0 };

	offcpu->bpf->bss->boundary_ns = boundary_ns;
	if (bpf_visit_tasks(iterator, &messages, err) < 0)
		return -1;
	for (size_t offset = 0; offset < messages.len;) {
		const struct sleep_message *message = (const void *)(messages.items + offset);

		write_sleep(offcpu, message, message->sum.length_ns, message->sum.end_ns);
		offset += size_of(message);
	}
	return 0;
}

static int offcpu_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);

	offcpu->bpf->bss->generation = 1;
	return visit_sleepers(offcpu, offcpu->bpf->links.find_sleepers, start_ns, err);
}

static void offcpu_stop(struct addon *addon, uint64_t end_ns)
{
	container_of(addon, struct offcpu, addon)->end_ns = end_ns;
}

static int offcpu_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);
	struct session *session = offcpu->session;
	struct offcpu_bpf *bpf = offcpu->bpf;
	generation_t ending = bpf->bss->generation, next = offcpu->end_ns ? 0 : ending + 1;

	(void)start_ns;
	offcpu->flush_ns = end_ns;
	if (session->file_ends && visit_sleepers(offcpu, bpf->links.cut_sleeps, end_ns, err) < 0)
		return -1;
	bpf->bss->generation = next;
	if (bpf_run_on_cpus(bpf->progs.sleep_barrier, &session->online_cpus, 0, err) < 0)
		return -1;
	session_drain(session);
	if (bpf_take_sums(bpf->maps.sums, next, write_sum, offcpu, err) < 0)
		return -1;
	forget(&offcpu->first_sleeps[ending % 2]);

	diagnose(&session->diagnostics, "sleeps_not_stored", AFFECTS_OFFCPU,
		 bpf_take_tally(&bpf->bss->losses[SLEEP_NOT_STORED]),
		 "the kernel had no memory at hand to follow some threads, so sleeps are missing");
	diagnose(&session->diagnostics, "sleeps_lost", AFFECTS_OFFCPU,
		 bpf_take_tally(&bpf->bss->losses[SLEEP_NOT_SENT]),
		 "some sleeps did not fit into the ring; raise -m or --off-cpu-thresh");
	return 0;
}

static void offcpu_free(struct addon *addon)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);

	offcpu_bpf__destroy(offcpu->bpf);
	for (size_t i = 0; i < ARRAY_SIZE(offcpu->first_sleeps); i++)
		forget(&offcpu->first_sleeps[i]);
	free(offcpu);
}

static int load(struct offcpu *offcpu, struct error *err)
{
	const struct session *session = offcpu->session;
	struct offcpu_bpf *bpf = offcpu->bpf = offcpu_bpf__open();
	struct bpf_test_run_opts here = { .sz = sizeof(here) };

	if (!bpf)
		return fail_bpf(err, "open");
	bpf->rodata->threshold_ns = session->options->off_cpu_threshold_ns;
	bpf->rodata->by_process = session->pids.len > 0;
	bpf_program__set_autoload(bpf->progs.follow_fork, session->pids.len > 0);
	bpf_map__set_max_entries(bpf->maps.processes, MAX(session->pids.len, 1));
	bpf_map__set_max_entries(bpf->maps.sums, bpf_sums_capacity(session, SUMS_PER_CPU));
	bpf_map__set_max_entries(bpf->maps.output, cpus_end(&session->online_cpus));
	if (bpf_load_selected(bpf->skeleton, SELECTION_MAPS(bpf), session, err) < 0)
		return -1;
	if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.learn_namespace), &here) < 0)
		return fail_bpf(err, "run");
	vector_for_each(pid, &session->pids)
		if (bpf_add_to_set(bpf->maps.processes, *pid, err) < 0)
			return -1;
	return 0;
}

int offcpu_join(struct session *session, struct error *err)
{
	static const struct addon_ops ops = { .start = offcpu_start,
					      .sample = offcpu_sample,
					      .flush = offcpu_flush,
					      .stop = offcpu_stop,
					      .free = offcpu_free };
	struct offcpu *offcpu = NEW(struct offcpu);

	*offcpu = (struct offcpu){
		.addon = { &ops },
		.session = session,
		.max_frames = perf_setting("max_stack", MAX_FRAMES),
		.first_sleeps = { MAP_OF(struct sleep_message *), MAP_OF(struct sleep_message *) },
	};
	session_add_addon(session, &offcpu->addon);
	if (load(offcpu, err) < 0)
		return -1;

	struct event *event = event_parse("bpf-output/no-inherit,name=" OFFCPU_EVENT_NAME "/", err);

	if (!event || session_add_event(session, event, &offcpu->addon, err) < 0)
		return -1;
	offcpu->event = event;
	vector_for_each(opened, &event->fds)
		if (bpf_map_update_elem(bpf_map__fd(offcpu->bpf->maps.output), &opened->cpu,
					&opened->fd, BPF_ANY) < 0)
			return fail_bpf(err, "set up");
	return offcpu_bpf__attach(offcpu->bpf) < 0 ? fail_bpf(err, "attach") : 0;
}
