#include "record/meters/sleeps/copies.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "record/meters/bpf.h"
#include "record/stacks/stacks.h"

/* Shapes of processes that are gone would fill the map, and a JIT reuses its addresses. */
#define SHAPE_LIFE_NS (60 * NSEC_PER_SEC)
#define READING_INTERVAL_NS (100 * NSEC_PER_MSEC)

static struct known_stack *enter_stack(struct stack_book *book, const struct stack *stack)
{
	SCOPED(vector_release) chain_vector frames = { 0 };

	vector_for_each(frame, &stack->frames)
		vector_add(&frames, frame->address);

	struct digest digest = digest_of(frames.items, frames.len * sizeof(*frames.items),
					 stack->ending ^ stack->runtime_word << 8);
	struct known_stack *known = stack_book_get(book, digest.low >> 2 | STACK_UNWOUND);

	if (!known->frames.len) {
		vector_append(&known->frames, frames.items, frames.len);
		known->ending = stack->ending;
		known->runtime_word = stack->runtime_word;
	}
	return known;
}

/* Otherwise an idle thread would keep its short stack for as long as it sleeps. */
static void ask_again(struct copies *copies, uint64_t copy_id)
{
	struct error ignored;

	if (copies->reader && bpf_add_to_set(copies->failed_copies, copy_id, &ignored) == 0)
		copies->must_read = true;
}

static void take_result(void *context, const struct stack *stack)
{
	struct known_stack *copy = context;
	struct copies *copies = TAKE(copy->awaited_by);
	struct known_stack *known = enter_stack(copies->book, stack);

	copy->unwound_id = known->id;
	known->has_shape |= shapes_teach(&copies->shapes, stack, known->id);
	if (stack->ending == ENDING_BEHIND)
		ask_again(copies, copy->id);
}

void copies_take(struct copies *copies, const struct copy_message *message, size_t size)
{
	const struct machine *machine = machine_native();
	struct known_stack *copy = stack_book_get(copies->book, message->id);
	struct stack stack = {
		.pid = message->pid,
		.tid = message->tid,
		.time_ns = message->time_ns,
		.is_off_cpu = true,
		.thread = {
			.machine = machine,
			.registers.ip = message->ip,
			.copy = { message->registers[machine->stack_pointer], message->bytes,
				  size - offsetof(struct copy_message, bytes) },
			.kernel_chain = (const uint64_t *)message->frames,
			.kernel_chain_len = message->nr_frames,
			.kernel_chain_is_cut = message->nr_frames >= copies->book->max_chain,
		},
	};

	for (unsigned int i = 0; i < machine->nr_registers && i < message->nr_registers; i++)
		register_set(&stack.thread.registers, i, message->registers[i]);
	session_use_process(copies->session, message->pid, message->cgroup_id, message->time_ns);
	if (stacks_submit(copies->session->stacks, &stack, take_result, copy)) {
		copy->awaited_by = copies;
		return;
	}
	copy->ending = ENDING_BEHIND;
	vector_add(&copy->frames, message->ip);
	ask_again(copies, copy->id);
}

/* One run of read_sleepers(). Its results come through the ring. */
struct reading {
	struct errand errand;
	struct copies *copies; /* NULL once that is gone */
	int iterator_fd;
};

static void read_sleepers(struct errand *errand)
{
	int fd = container_of(errand, struct reading, errand)->iterator_fd;
	char nothing;

	while (read(fd, &nothing, sizeof(nothing)) < 0 && (errno == EAGAIN || errno == EINTR))
		;
}

static void end_reading(struct errand *errand, bool has_run)
{
	AUTO_FREE struct reading *reading = container_of(errand, struct reading, errand);

	(void)has_run;
	close(reading->iterator_fd);
	if (reading->copies)
		reading->copies->reading = NULL;
}

static void begin_reading(struct copies *copies)
{
	int fd = bpf_iter_create(bpf_link__fd(copies->reader));

	if (fd < 0)
		return;
	copies->must_read = false;
	copies->reading = NEW(struct reading);
	*copies->reading =
		(struct reading){ { .run = read_sleepers, .done = end_reading }, copies, fd };
	stacks_send_errand(copies->session->stacks, &copies->reading->errand);
}

void copies_tend(struct copies *copies)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!copies->session->stacks)
		return;
	if (copies->shapes.taught.len == MAX_SHAPES || now_ns - copies->forgot_ns > SHAPE_LIFE_NS) {
		shapes_forget(&copies->shapes);
		stack_book_forget_shapes(copies->book);
		copies->forgot_ns = now_ns;
	}
	if (bpf_take_tally(copies->has_thinned)) {
		stacks_quicken(copies->session->stacks); /* a shape is worth most in a storm */
		copies->must_read = copies->reader;
	}
	if (copies->must_read && !copies->reading &&
	    now_ns - copies->read_ns > READING_INTERVAL_NS) {
		begin_reading(copies);
		copies->read_ns = now_ns;
	}
}

void copies_release(struct copies *copies)
{
	if (copies->reading)
		copies->reading->copies = NULL;
	shapes_release(&copies->shapes);
}
