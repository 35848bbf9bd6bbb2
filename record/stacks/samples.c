#include "record/stacks/samples.h"

#include <sys/param.h>

#include "perfdata/encode.h"
#include "record/events/open.h"

enum { WORD = sizeof(uint64_t), USUAL_MAX_STACK = 127 };

/* A sample without its user frames, its registers and its copy. */
struct sample_parts {
	struct sample_finisher *finisher;
	size_t head_size; /* up to the chain's length */
	size_t kernel_len; /* the words of the chain that precede the user's */
	size_t tail_size;
	char bytes[];
};

void sample_finisher_init(struct sample_finisher *finisher, struct session *session)
{
	*finisher = (struct sample_finisher){ session, .max_kernel_chain = perf_setting(
							       "max_stack", USUAL_MAX_STACK) };
}

void sample_finisher_release(struct sample_finisher *finisher)
{
	vector_release(&finisher->parts);
	vector_release(&finisher->record);
	vector_release(&finisher->chain);
}

void sample_attr_as_written(struct perf_event_attr *attr)
{
	attr->sample_type &= ~(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_AUX);
	attr->sample_regs_user = attr->sample_stack_user = 0;
}

/* The old program is gone, and the registers are not yet those of the new one. */
static bool is_in_exec(const struct stack *stack)
{
	return stack->ending == ENDING_NO_MAPPING && stack->space && !stack->thread.copy.size;
}

static void write_sample(void *context, const struct stack *stack)
{
	static const struct stack only_kernel = { .ending = ENDING_ROOT };
	const struct sample_parts *parts = context;
	struct sample_finisher *finisher = parts->finisher;
	const char *kernel_chain = parts->bytes + parts->head_size;
	chain_vector *chain = &finisher->chain;
	byte_vector *record = &finisher->record;

	chain->len = record->len = 0;
	vector_append(chain, kernel_chain, parts->kernel_len);
	stack_append_chain(parts->kernel_len && is_in_exec(stack) ? &only_kernel : stack, chain);
	put_bytes(record, parts->bytes, parts->head_size);
	put_u64(record, chain->len);
	put_bytes(record, chain->items, chain->len * WORD);
	put_bytes(record, kernel_chain + parts->kernel_len * WORD, parts->tail_size);
	/* It has lost a copy of the stack that is larger than any chain, so it fits. */
	((struct perf_event_header *)(void *)record->items)->size = record->len;
	writer_records(finisher->session->writer, record->items, record->len);
	ADDONS_CALL(finisher->session, chain, stack->pid, chain->items, chain->len);
}

static void take_apart(struct sample_finisher *finisher, const struct perf_event_attr *attr,
		       const struct perf_event_header *record, const struct sample *sample,
		       size_t kernel_len)
{
	const char *start = (const char *)record, *chain = sample->chain;
	const char *raw = chain + sample->chain_len * WORD;
	size_t raw_size = (const char *)sample->user_registers - WORD - raw;
	size_t cgroup_size = attr->sample_type & PERF_SAMPLE_CGROUP ? WORD : 0;
	struct sample_parts parts = { finisher, chain - WORD - start, kernel_len,
				      raw_size + cgroup_size };

	finisher->parts.len = 0;
	put_bytes(&finisher->parts, &parts, sizeof(parts));
	put_bytes(&finisher->parts, start, parts.head_size);
	put_bytes(&finisher->parts, chain, kernel_len * WORD);
	put_bytes(&finisher->parts, raw, raw_size);
	put_bytes(&finisher->parts, &sample->cgroup_id, cgroup_size);
}

void sample_finish(struct sample_finisher *finisher, const struct perf_event_attr *attr,
		   const struct perf_event_header *record, bool is_hurried)
{
	struct cursor body = record_body(record);
	struct sample sample;
	struct stack stack = { .thread.machine = machine_native() };
	struct thread_state *thread = &stack.thread;
	size_t kernel_len = 0;

	sample_parse(attr, &body, &sample);

	const uint64_t *chain = sample.chain;

	while (kernel_len < sample.chain_len && chain[kernel_len] != (uint64_t)PERF_CONTEXT_USER)
		kernel_len++;
	take_apart(finisher, attr, record, &sample, kernel_len);
	stack.pid = sample.pid;
	stack.tid = sample.tid;
	stack.cpu = sample.cpu;
	stack.time_ns = sample.time;

	bool has_user_part = kernel_len < sample.chain_len;
	size_t nr_frames = sample.chain_len - (kernel_len > 0) - has_user_part;

	thread->kernel_chain_is_cut = nr_frames >= finisher->max_kernel_chain;
	/* A kernel thread, or a task that has left its address space on its way out. */
	if (!sample.user_abi || (!has_user_part && !sample.user_stack_size)) {
		stack.ending = thread->kernel_chain_is_cut ? ENDING_TOO_DEEP : ENDING_ROOT;
		write_sample(finisher->parts.items, &stack);
		return;
	}
	thread->kernel_chain = chain + kernel_len + has_user_part;
	thread->kernel_chain_len = sample.chain_len - kernel_len - has_user_part;
	if (!registers_of_sample(thread->machine, &sample, &thread->registers))
		thread->registers.known = 0;
	thread->copy =
		(struct stack_copy){ thread->registers.values[thread->machine->stack_pointer],
				     sample.user_stack, sample.user_stack_size };
	stacks_unwind(finisher->session->stacks, &stack, is_hurried, write_sample,
		      finisher->parts.items, finisher->parts.len);
}
