#include "record/meters/offcpu.h"

#include "bpf/offcpu.h"

#include <bpf/bpf.h>
#include <offcpu.skel.h>
#include <sys/param.h>

#include "record/events/parse.h"
#include "record/meters/bpf.h"
#include "record/meters/sleeps/copies.h"
#include "record/meters/sleeps/interrupts.h"
#include "record/meters/sleeps/queue.h"
#include "record/session/bpf_features.h"
#include "record/stacks/runtimes/runtimes.h"

enum {
	SUMS_PER_CPU = 8192,
	RING_PER_CPU = 512 << 10,
	SMALLEST_RING = 8 << 20,
	LARGEST_RING = 32 << 20,
};

struct offcpu {
	struct addon addon;
	struct session *session;
	struct offcpu_bpf *bpf;
	struct ring_buffer *messages;
	struct stack_book stacks;
	struct sleep_queue queue;
	struct copies copies;
	uint64_t end_ns; /* 0 until the recording has one */
	size_t bytes_left; /* for this call of take_messages() */
};

static void take_chain(struct offcpu *offcpu, const struct chain_message *message, size_t size)
{
	size -= offsetof(struct chain_message, frames);
	stack_book_add_chain(&offcpu->stacks, message->id, message->frames,
			     size / sizeof(*message->frames));
}

static void take_sleep(struct offcpu *offcpu, const struct sleep_message *message)
{
	vector_add(&offcpu->queue.sleeps, (struct queued_sleep){ message->key, message->sum });
}

static int take_message(void *context, void *message, size_t size)
{
	struct offcpu *offcpu = context;
	enum message_kind kind = *(const __u64 *)message;

	if (kind == MESSAGE_SLEEP)
		take_sleep(offcpu, message);
	else if (kind == MESSAGE_CHAIN)
		take_chain(offcpu, message, size);
	else
		copies_take(&offcpu->copies, message, size);
	/* libbpf reads on for as long as BPF writes, unless this fails. */
	return (offcpu->bytes_left -= MIN(size, offcpu->bytes_left)) ? 0 : -EAGAIN;
}

/* Takes at least the messages that the ring holds at the call. */
static void take_messages(struct offcpu *offcpu)
{
	offcpu->bytes_left = bpf_map__max_entries(offcpu->bpf->maps.messages);
	ring_buffer__consume(offcpu->messages);
}

static void take_sum(void *context, const void *key, const void *sum)
{
	struct offcpu *offcpu = context;

	vector_add(&offcpu->queue.sleeps, (struct queued_sleep){ *(const struct sleep_key *)key,
								 *(const struct sleep_sum *)sum });
}

/* Also starts to follow the threads that sleep unnoticed. */
static int cut_sleeps(struct offcpu *offcpu, uint64_t latest_begin_ns, uint64_t boundary_ns,
		      struct error *err)
{
	SCOPED(vector_release) byte_vector pieces = { 0 };

	offcpu->bpf->bss->latest_begin_ns = latest_begin_ns;
	offcpu->bpf->bss->boundary_ns = boundary_ns;
	if (bpf_visit_tasks(offcpu->bpf->links.cut_sleeps, &pieces, err) < 0)
		return -1;
	for (size_t offset = 0; offset < pieces.len; offset += sizeof(struct sleep_message))
		take_sleep(offcpu, (const void *)(pieces.items + offset));
	return 0;
}

static int offcpu_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);

	offcpu->bpf->bss->generation = 1;
	if (cut_sleeps(offcpu, 0, start_ns, err) < 0)
		return -1;
	copies_tend(&offcpu->copies);
	return 0;
}

static void offcpu_drained(struct addon *addon)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);

	/* What has come since the last flush of a file belongs to the next one. */
	if (offcpu->session->file_ends)
		return;
	take_messages(offcpu);
	sleep_queue_write(&offcpu->queue, UINT64_MAX);
	copies_tend(&offcpu->copies);
}

static void offcpu_stop(struct addon *addon, uint64_t end_ns)
{
	container_of(addon, struct offcpu, addon)->end_ns = end_ns;
}

static void diagnose_losses(struct offcpu *offcpu)
{
	struct diagnostics *diagnostics = &offcpu->session->diagnostics;
	__u64 *losses = offcpu->bpf->bss->losses;

	diagnose(diagnostics, "sleeps_not_stored", AFFECTS_OFFCPU,
		 bpf_take_tally(&losses[SLEEP_NOT_STORED]),
		 "the kernel had no memory at hand to follow some threads, so sleeps are missing");
	diagnose(diagnostics, "sleeps_lost", AFFECTS_OFFCPU,
		 bpf_take_tally(&losses[SLEEP_NOT_SENT]),
		 "some sleeps did not fit into the ring; raise -m or --off-cpu-thresh");
	diagnose(
		diagnostics, "wakeups_missed", AFFECTS_NOTHING,
		bpf_take_tally(&losses[SLEEP_END_NOT_SEEN]),
		"the kernel kept some wake-ups from BPF; these sleeps include the wait for a CPU that followed, and may lack their waker and kernel stack");
	diagnose(
		diagnostics, "sleep_stacks_lost", AFFECTS_OFFCPU,
		bpf_take_tally(&losses[SLEEP_STACK_NOT_SENT]),
		"the stacks of some sleeps did not fit into the ring; raise -m or --off-cpu-thresh");
}

/* A sleep is cut when the file ends, and when it has lasted longer than an interval. */
static int offcpu_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);
	struct session *session = offcpu->session;
	struct offcpu_bpf *bpf = offcpu->bpf;
	generation_t next = offcpu->end_ns ? 0 : bpf->bss->generation + 1;
	uint64_t shortest_cut_ns = session->file_ends ? 0 : session->options->interval_ns;

	(void)start_ns;
	if (cut_sleeps(offcpu, end_ns - MIN(end_ns, shortest_cut_ns), end_ns, err) < 0)
		return -1;
	bpf->bss->generation = next;
	if (bpf_run_on_cpus(bpf->progs.sleep_barrier, &session->online_cpus, 0, err) < 0 ||
	    bpf_take_sums(bpf->maps.sums, next, take_sum, offcpu, err) < 0)
		return -1;
	take_messages(offcpu);
	/* A file's last round waits for the unwinder. */
	if (session->file_ends)
		session_drain(session, end_ns);
	sleep_queue_write(&offcpu->queue, end_ns);
	stack_book_end_interval(&offcpu->stacks);
	diagnose_losses(offcpu);
	return 0;
}

static void offcpu_free(struct addon *addon)
{
	struct offcpu *offcpu = container_of(addon, struct offcpu, addon);

	copies_release(&offcpu->copies);
	ring_buffer__free(offcpu->messages);
	offcpu_bpf__destroy(offcpu->bpf);
	vector_release(&offcpu->queue.sleeps);
	stack_book_release(&offcpu->stacks);
	free(offcpu);
}

/* One ring serves all CPUs. It does not count against the lock limit. */
static uint32_t ring_size(const struct session *session)
{
	uint64_t fitting = MIN(session->cpus.len * RING_PER_CPU, LARGEST_RING);
	uint32_t size = SMALLEST_RING;

	while (size < MAX(fitting, session->options->ring_bytes) && size <= INT32_MAX / 2)
		size *= 2;
	return size;
}

static void prepare_wakers(struct offcpu *offcpu)
{
	struct offcpu_bpf *bpf = offcpu->bpf;
	struct interrupt_layout interrupts = interrupt_layout_find();

	bpf->rodata->interrupts = interrupts;
	bpf_program__set_autoload(bpf->progs.sleep_waking, interrupts.is_known);
	bpf_program__set_autoload(bpf->progs.packet_queued, interrupts.is_known);
	bpf_program__set_autoload(bpf->progs.softirq_begins, interrupts.is_known);
	diagnose(
		&offcpu->session->caveats, "wakers_missing", AFFECTS_OFFCPU, !interrupts.is_known,
		"sleeps have no wakers, because BPF cannot tell interrupts from tasks here; that takes a kernel with CONFIG_FAIR_GROUP_SCHED and per-CPU variables in its BTF");
}

static void prepare_unwinding(struct offcpu *offcpu)
{
	struct offcpu_bpf *bpf = offcpu->bpf;
	bool unwinds = offcpu->session->stacks;
	bool can_read = bpf_has_helper(BPF_FUNC_copy_from_user_task);

	bpf->rodata->unwinds = unwinds;
	bpf->rodata->with_python = runtimes_share_maps(offcpu->session, bpf->obj);
	bpf_map__set_max_entries(bpf->maps.shapes, unwinds ? MAX_SHAPES : 1);
	bpf_program__set_autoload(bpf->progs.read_sleepers, unwinds && can_read);
	diagnose(
		&offcpu->session->caveats, "sleepers_unread", AFFECTS_OFFCPU, unwinds && !can_read,
		"sleeps that began before the recording have no user stacks: this kernel lacks bpf_copy_from_user_task (Linux 5.18)");
}

static int attach(struct offcpu *offcpu, struct error *err)
{
	struct offcpu_bpf *bpf = offcpu->bpf;

	if (offcpu_bpf__attach(bpf) < 0)
		return fail_bpf(err, "attach");
	shapes_init(&offcpu->copies.shapes, bpf_map__fd(bpf->maps.shapes));
	offcpu->copies.reader = bpf->links.read_sleepers;
	offcpu->copies.failed_copies = bpf->maps.failed_copies;
	offcpu->copies.has_thinned = &bpf->bss->has_thinned;
	return 0;
}

static int load(struct offcpu *offcpu, struct error *err)
{
	const struct session *session = offcpu->session;
	struct offcpu_bpf *bpf = offcpu->bpf = offcpu_bpf__open();

	if (!bpf)
		return fail_bpf(err, "open");
	bpf->rodata->threshold_ns = session->options->off_cpu_threshold_ns;
	bpf->rodata->by_process = session->pids.len > 0;
	prepare_wakers(offcpu);
	prepare_unwinding(offcpu);
	bpf_program__set_autoload(bpf->progs.follow_fork, session->pids.len > 0);
	bpf_map__set_max_entries(bpf->maps.processes, MAX(session->pids.len, 1));
	bpf_map__set_max_entries(bpf->maps.sums, bpf_sums_capacity(session, SUMS_PER_CPU));
	bpf_map__set_max_entries(bpf->maps.messages, ring_size(session));
	bpf_map__set_max_entries(bpf->maps.workspaces,
				 WORKSPACE_OF_CPU_0 + libbpf_num_possible_cpus());
	if (bpf_share_event_times(bpf->maps.event_times, session, err) < 0 ||
	    bpf_load_selected(bpf->skeleton, SELECTION_MAPS(bpf), session, err) < 0 ||
	    bpf_run_here(bpf->progs.learn_namespace, err) < 0)
		return -1;
	vector_for_each(pid, &session->pids)
		if (bpf_add_to_set(bpf->maps.processes, *pid, err) < 0)
			return -1;
	offcpu->messages =
		ring_buffer__new(bpf_map__fd(bpf->maps.messages), take_message, offcpu, NULL);
	return offcpu->messages ? 0 : fail_bpf(err, "set up");
}

int offcpu_join(struct session *session, struct error *err)
{
	static const struct addon_ops ops = { .start = offcpu_start,
					      .drained = offcpu_drained,
					      .flush = offcpu_flush,
					      .stop = offcpu_stop,
					      .free = offcpu_free };
	struct offcpu *offcpu = NEW(struct offcpu);

	*offcpu = (struct offcpu){
		.addon = { &ops },
		.session = session,
		.copies = { .session = session, .book = &offcpu->stacks },
		.queue = { .session = session, .stacks = &offcpu->stacks },
	};
	stack_book_init(&offcpu->stacks);
	session_add_addon(session, &offcpu->addon);
	if (load(offcpu, err) < 0)
		return -1;

	struct event *event = event_parse("bpf-output/no-inherit,name=" OFFCPU_EVENT_NAME "/", err);

	if (!event || session_add_event(session, event, err) < 0)
		return -1;
	offcpu->queue.event = event;
	session->event_times = offcpu->bpf->maps.event_times;
	return attach(offcpu, err);
}
