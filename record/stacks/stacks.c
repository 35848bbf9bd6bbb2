#include "record/stacks/stacks.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "record/stacks/job.h"

enum { MAX_HELD_BYTES = 32 << 20 };

/* While a series goes on, the rings fill meanwhile. */
#define SETTLE_AT_SEAM_NS (25 * NSEC_PER_MSEC)
#define QUICK_ROUND_NS (3 * NSEC_PER_MSEC)
#define SETTLE_PAUSE_NS (NSEC_PER_MSEC / 2)

struct stacks {
	struct addon addon;
	struct session *session;
	const event_list *events;
	struct workshop workshop;
	VECTOR(struct job *) held;
	frame_vector frames; /* of the stack that is unwound in place */
	uint64_t described_ns; /* the side-band is known up to here */
	uint64_t quick_until_ns;
	int program_fd; /* that runs for each sample, or -1 */
	bool has_stopped;
};

static struct stacks *stacks_of(struct addon *addon)
{
	return container_of(addon, struct stacks, addon);
}

static bool has_room(const struct stacks *stacks)
{
	return stacks->workshop.held_bytes < MAX_HELD_BYTES;
}

static struct job new_job(struct stacks *stacks, const struct stack *captured, stack_callback *done,
			  void *context)
{
	return (struct job){ .workshop = &stacks->workshop,
			     .stack = { captured->pid, captured->tid, captured->cpu,
					captured->time_ns, captured->is_off_cpu, captured->thread },
			     .done = done,
			     .context = context };
}

bool stacks_submit(struct stacks *stacks, const struct stack *captured, stack_callback *done,
		   void *context)
{
	if (!has_room(stacks))
		return false;

	struct job job = new_job(stacks, captured, done, context);

	vector_add(&stacks->held, job_hold(&job, 0));
	return true;
}

void stacks_unwind(struct stacks *stacks, const struct stack *captured, bool is_hurried,
		   stack_callback *done, void *context, size_t context_size)
{
	struct job job = new_job(stacks, captured, done, context);

	job.stack.frames = stacks->frames;
	job.stack.frames.len = 0;
	if (!is_hurried)
		job_advance(&job);
	if (job.state != JOB_DONE && (is_hurried || !has_room(stacks)))
		job_give_up(&job);
	if (job.state != JOB_DONE)
		vector_add(&stacks->held, job_hold(&job, context_size));
	stacks->frames = job.stack.frames;
}

void stacks_begin_round(struct stacks *stacks, uint64_t described_ns)
{
	stacks->described_ns = stacks->workshop.now_ns = described_ns;
	/* A short job tends to run again, and quick rounds catch it while its files can be opened.
	 */
	if (code_files_receive(&stacks->workshop.files, described_ns))
		stacks_quicken(stacks);
}

/* Gives up the jobs whose deadline is before `given_up_ns`. A callback may add more. */
static void advance_held(struct stacks *stacks, uint64_t given_up_ns)
{
	size_t kept = 0;

	reader_collect(&stacks->workshop.reader);
	for (size_t i = 0; i < stacks->held.len; i++) {
		struct job *job = stacks->held.items[i];

		if (job->stack.time_ns <= stacks->described_ns || stacks->session->file_ends)
			job_advance(job);
		if (job->state != JOB_DONE && job->deadline_ns < given_up_ns)
			job_give_up(job);
		if (job->state == JOB_DONE)
			job_put(job);
		else
			stacks->held.items[kept++] = job;
	}
	stacks->held.len = kept;
	reader_wake(&stacks->workshop.reader);
}

void stacks_end_round(struct stacks *stacks)
{
	if (stacks->session->file_ends)
		stacks_settle(stacks);
	else
		advance_held(stacks, stacks->workshop.now_ns);

	uint64_t oldest_ns = 0;

	vector_for_each(job, &stacks->held)
		if (!(*job)->stack.is_off_cpu && (!oldest_ns || (*job)->stack.time_ns < oldest_ns))
			oldest_ns = (*job)->stack.time_ns;
	stacks->session->oldest_held_ns = oldest_ns;
}

void stacks_settle(struct stacks *stacks)
{
	struct workshop *workshop = &stacks->workshop;
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) +
			       (stacks->has_stopped ? STACK_PATIENCE_NS : SETTLE_AT_SEAM_NS);

	for (;;) {
		workshop->now_ns = clock_ns(CLOCK_MONOTONIC);
		code_files_receive(&workshop->files, workshop->now_ns);
		advance_held(stacks, workshop->now_ns < deadline_ns ? 0 : UINT64_MAX);
		if (!stacks->held.len)
			return;
		nanosleep(&(struct timespec){ .tv_nsec = SETTLE_PAUSE_NS }, NULL);
	}
}

void stacks_quicken(struct stacks *stacks)
{
	stacks->quick_until_ns = clock_ns(CLOCK_MONOTONIC) + NSEC_PER_SEC;
}

uint64_t stacks_round_ns(const struct stacks *stacks)
{
	return stacks && stacks->described_ns < stacks->quick_until_ns ? QUICK_ROUND_NS : ROUND_NS;
}

void stacks_add_runtime(struct stacks *stacks, struct runtime *runtime)
{
	vector_add(&stacks->workshop.runtimes, runtime);
}

void stacks_send_errand(struct stacks *stacks, struct errand *errand)
{
	reader_send(&stacks->workshop.reader, errand);
	reader_wake(&stacks->workshop.reader);
}

int stacks_attach_program(struct stacks *stacks, int program_fd, struct error *err)
{
	for (size_t i = 0; i < stacks->events->len; i++) {
		const struct event *event = stacks->events->items[i];

		if (!event->attr.sample_stack_user || event->trace_format)
			continue;
		vector_for_each(source, &event->fds)
			if (ioctl(source->fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0 &&
			    errno != EEXIST)
				return fail_errno(err, "cannot attach a BPF program to event '%s'",
						  event->name);
	}
	stacks->program_fd = program_fd;
	return 0;
}

static int stacks_cpu_online(struct addon *addon, int cpu, struct error *err)
{
	struct stacks *stacks = stacks_of(addon);

	(void)cpu;
	return stacks->program_fd < 0 ? 0 : stacks_attach_program(stacks, stacks->program_fd, err);
}

static void stacks_begin_file(struct addon *addon, uint64_t start_ns)
{
	spaces_doubt(&stacks_of(addon)->workshop.spaces, start_ns);
}

/* No table is there yet, so all stacks have to be held. Quick rounds keep them few. */
static int stacks_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	(void)start_ns, (void)err;
	stacks_quicken(stacks_of(addon));
	return 0;
}

static void stacks_record(struct addon *addon, const struct perf_event_header *record)
{
	spaces_apply(&stacks_of(addon)->workshop.spaces, record);
}

static int stacks_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct workshop *workshop = &stacks_of(addon)->workshop;

	(void)start_ns, (void)err;
	reader_collect(&workshop->reader);
	spaces_sweep(&workshop->spaces, stacks_of(addon)->described_ns);
	if (!workshop->nr_reading)
		code_files_sweep(&workshop->files, end_ns);
	return 0;
}

static bool stacks_is_settled(struct addon *addon, uint64_t time_ns)
{
	vector_for_each(job, &stacks_of(addon)->held)
		if ((*job)->state != JOB_DONE && (*job)->stack.time_ns < time_ns)
			return false;
	return true;
}

static void stacks_stop(struct addon *addon, uint64_t end_ns)
{
	(void)end_ns;
	stacks_of(addon)->has_stopped = true;
}

static void stacks_free(struct addon *addon)
{
	struct stacks *stacks = stacks_of(addon);
	struct workshop *workshop = &stacks->workshop;

	/* After a failure, there is no file for them. */
	vector_for_each(job, &stacks->held)
		(*job)->state = JOB_DONE;
	if (!reader_stop(&workshop->reader))
		return;
	vector_for_each(job, &stacks->held)
		job_put(*job);
	vector_for_each(runtime, &workshop->runtimes)
		if ((*runtime)->ops->free)
			(*runtime)->ops->free(*runtime);
	spaces_release(&workshop->spaces);
	code_files_release(&workshop->files);
	vector_release(&workshop->runtimes);
	vector_release(&stacks->held);
	vector_release(&stacks->frames);
	free(stacks);
}

static const struct addon_ops stacks_ops = {
	.begin_file = stacks_begin_file,
	.start = stacks_start,
	.record = stacks_record,
	.cpu_online = stacks_cpu_online,
	.flush = stacks_flush,
	.is_settled = stacks_is_settled,
	.stop = stacks_stop,
	.free = stacks_free,
};

void stacks_join(struct session *session, const event_list *events, int epoll_fd)
{
	if (session->options->call_graph != CALL_GRAPH_AUTO || !machine_native())
		return;

	struct stacks *stacks = NEW(struct stacks);

	*stacks = (struct stacks){ .addon.ops = &stacks_ops, .session = session, .events = events };
	stacks->program_fd = -1;
	stacks->workshop.reader = NO_READER;
	stacks->workshop.diagnostics = &session->diagnostics;
	stacks->workshop.now_ns = clock_ns(CLOCK_MONOTONIC);
	code_files_init(&stacks->workshop.files, epoll_fd, &session->diagnostics);
	spaces_init(&stacks->workshop.spaces, &stacks->workshop.files);
	session->stacks = stacks;
	session_add_addon(session, &stacks->addon);
}
