#include "record/stacks/job.h"

#include <sys/param.h>

#include "record/stacks/roots.h"

/* A walk over one space. */
struct space_walk {
	struct walk walk;
	struct stack *stack;
	struct runtime *runtime;
	const struct code_range *latest; /* most frames lie in the same file as their callee */
	struct code_file *lacking; /* the last file that was without a table */
};

static struct code find_code(struct walk *walk, uint64_t address)
{
	struct space_walk *own = container_of(walk, struct space_walk, walk);
	const struct code_range *range = own->latest;

	if (!range || address - range->start >= range->end - range->start)
		range = code_space_range_at(own->stack->space, address);
	if (!range)
		return (struct code){ .kind = CODE_NONE };
	own->latest = range;
	if (!range->file)
		return (struct code){ .kind = CODE_JIT };

	struct code code = code_file_at(range->file, address - range->bias);

	if (code.kind != CODE_FILE)
		own->lacking = range->file;
	return code;
}

static enum foreign_step step_in_runtime(struct walk *walk)
{
	struct space_walk *own = container_of(walk, struct space_walk, walk);

	return own->runtime->ops->step(own->runtime, own->stack, walk);
}

/* Returns a file whose table could make the stack longer, or NULL. `runtime` may be NULL. */
static struct code_file *walk_in_space(struct stack *stack, struct runtime *runtime)
{
	struct space_walk own = { .walk = { .thread = &stack->thread,
					    .find = find_code,
					    .step_foreign = runtime ? step_in_runtime : NULL,
					    .frames = &stack->frames },
				  .stack = stack,
				  .runtime = runtime };

	stack->ending = walk_stack(&own.walk);
	return stack->ending == ENDING_BEHIND || stack->ending == ENDING_NO_FILE ? own.lacking :
										   NULL;
}

/* In code without frame pointers that chain is stack data, which must not reach the file. */
static void take_kernel_chain(struct stack *stack, enum ending ending)
{
	const struct thread_state *thread = &stack->thread;

	stack->frames.len = 0;
	stack->ending = ending;
	vector_add(&stack->frames, (struct walked_frame){ .address = thread->registers.ip });
	for (size_t i = 1; i < MIN(thread->kernel_chain_len, MAX_FRAMES) &&
			   code_space_range_at(stack->space, thread->kernel_chain[i] - 1);
	     i++)
		vector_add(&stack->frames,
			   (struct walked_frame){ .address = thread->kernel_chain[i],
						  .origin = FROM_KERNEL_CHAIN });
}

static void finish(struct job *job, bool was_read)
{
	struct runtime *runtime = job->runtime;

	roots_share(&job->stack);
	if (runtime && runtime->ops->finish)
		runtime->ops->finish(runtime, &job->stack, was_read);
	diagnose(
		job->workshop->diagnostics, "stacks_behind", AFFECTS_SYMBOLS,
		job->stack.ending == ENDING_BEHIND,
		"the unwinder fell behind, so some stacks follow frame pointers and may lack callers; "
		"no sample was lost by that. Lower -F, or give cgrec more CPU time");
	job->state = JOB_DONE;
	job->done(job->context, &job->stack);
}

static void release_claim(struct job *job)
{
	struct runtime *runtime = TAKE(job->runtime);

	if (runtime && runtime->ops->release)
		runtime->ops->release(runtime, job->stack.runtime_data);
}

static void find_space(struct job *job)
{
	struct stack *stack = &job->stack;

	if (stack->space)
		return;
	stack->space = spaces_find(&job->workshop->spaces, stack->pid, stack->time_ns);
	if (job->users)
		code_space_hold(stack->space);
}

/* Returns whether the file's table may still come. The job's space keeps the file alive. */
static bool await_rules(struct job *job, struct code_file *file)
{
	struct workshop *workshop = job->workshop;
	pid_t pids[MAX_NEIGHBOURS];

	if (!file ||
	    (file->has_failed && !code_file_revive(file, job->stack.pid, workshop->now_ns)))
		return false;
	job->state = JOB_AWAITS_RULES;
	job->awaited = file;
	if (!file->is_fetched && fetcher_has_room(&workshop->files.fetcher))
		code_files_fetch(
			&workshop->files, file, pids,
			spaces_lineage(&workshop->spaces, job->stack.pid, pids, MAX_NEIGHBOURS),
			workshop->now_ns);
	return true;
}

static void offer_to_runtimes(struct job *job)
{
	enum claim claim = CLAIM_NONE;

	vector_for_each(runtime, &job->workshop->runtimes) {
		claim = (*runtime)->ops->claim(*runtime, &job->stack);
		if (claim != CLAIM_NONE) {
			job->runtime = *runtime;
			break;
		}
	}
	if (claim == CLAIM_READ) {
		job->state = JOB_AWAITS_READER;
		return;
	}
	finish(job, false);
	release_claim(job);
}

static void read_stack(struct errand *errand)
{
	struct job *job = container_of(errand, struct job, errand);
	struct runtime *runtime = job->runtime;

	job->read_awaited = runtime->ops->step ? walk_in_space(&job->read, runtime) : NULL;
	if (runtime->ops->read)
		runtime->ops->read(runtime, &job->read);
}

static void take_reading(struct errand *errand, bool has_run)
{
	struct job *job = container_of(errand, struct job, errand);

	job->workshop->nr_reading--;
	if (job->state == JOB_WITH_READER && has_run && !await_rules(job, job->read_awaited)) {
		job->read = EXCHANGE(job->stack, job->read);
		finish(job, true);
	}
	job_put(job);
}

static void send_to_reader(struct job *job)
{
	frame_vector frames = job->read.frames;

	frames.len = 0;
	vector_reserve(&frames, USUAL_FRAMES);
	vector_append(&frames, job->stack.frames.items, job->stack.frames.len);
	job->read = job->stack;
	job->read.frames = frames;
	job->errand = (struct errand){ .run = read_stack, .done = take_reading };
	job->state = JOB_WITH_READER;
	job->users++;
	job->workshop->nr_reading++;
	reader_send(&job->workshop->reader, &job->errand);
}

void job_advance(struct job *job)
{
	struct stack *stack = &job->stack;

	if (job->state == JOB_AWAITS_RULES && !job->awaited->table && !job->awaited->has_failed) {
		await_rules(job, job->awaited);
		return;
	}
	if (job->state == JOB_AWAITS_RULES)
		job->state = job->runtime ? JOB_AWAITS_READER : JOB_NEW;
	if (job->state == JOB_NEW) {
		find_space(job);
		if (!stack->thread.registers.known) {
			take_kernel_chain(stack, ENDING_FRAME_POINTERS);
			finish(job, false);
		} else if (!await_rules(job, walk_in_space(stack, NULL))) {
			offer_to_runtimes(job);
		}
	}
	if (job->state == JOB_AWAITS_READER && job->users)
		send_to_reader(job);
}

void job_give_up(struct job *job)
{
	find_space(job);
	if (!job->runtime && job->stack.frames.len <= 1)
		take_kernel_chain(&job->stack, ENDING_BEHIND);
	finish(job, false);
	if (!job->users)
		release_claim(job);
}

/* Copies to `*room`, and moves that on. */
static void *keep(char **room, const void *bytes, size_t size)
{
	if (size)
		memcpy(*room, bytes, size);
	return EXCHANGE(*room, *room + ALIGN8(size));
}

struct job *job_hold(const struct job *job, size_t context_size)
{
	const struct thread_state *thread = &job->stack.thread;
	size_t chain_size = thread->kernel_chain_len * sizeof(uint64_t);
	size_t size = sizeof(*job) + ALIGN8(context_size) + chain_size + ALIGN8(thread->copy.size);
	struct job *held = xreallocarray(NULL, 1, size);
	char *room = (char *)(held + 1);

	*held = *job;
	if (context_size)
		held->context = keep(&room, job->context, context_size);
	held->stack.thread.kernel_chain = keep(&room, thread->kernel_chain, chain_size);
	held->stack.thread.copy.bytes = keep(&room, thread->copy.bytes, thread->copy.size);
	held->stack.frames = (frame_vector){ 0 };
	vector_append(&held->stack.frames, job->stack.frames.items, job->stack.frames.len);
	code_space_hold(held->stack.space);
	held->deadline_ns = job->workshop->now_ns + STACK_PATIENCE_NS;
	held->size = size;
	held->users = 1;
	job->workshop->held_bytes += size;
	return held;
}

void job_put(struct job *job)
{
	if (--job->users)
		return;
	release_claim(job);
	job->workshop->held_bytes -= job->size;
	code_space_put(job->stack.space);
	vector_release(&job->stack.frames);
	vector_release(&job->read.frames);
	free(job);
}
