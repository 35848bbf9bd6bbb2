#include "record/stacks/runtimes/python_walker.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <python.skel.h>
#include <sys/mman.h>

#include "record/session/bpf_calls.h"
#include "record/session/bpf_features.h"
#include "record/stacks/stack.h"

enum { MIN_RING_SIZE = 1 << 20, RING_SIZE_PER_CPU = 1 << 16 };

/* The kernel takes a sample's time just before the program runs, or just after. */
#define MAX_SKEW_NS (500 * NSEC_PER_USEC)

struct walked_sample {
	uint64_t end_ns;
	struct python_stack_message *stack; /* NULL once it is taken */
};

typedef VECTOR(struct walked_sample) sample_queue;

struct python_walker {
	struct python_bpf *bpf;
	struct ring_buffer *ring;
	struct python_memory *memory;
	struct python_codes codes;
	VECTOR(sample_queue) by_cpu; /* each in the order of time */
	python_sleep_handler *handle_sleep;
	void *context;
};

static int take_message(void *context, void *message, size_t size)
{
	struct python_walker *walker = context;
	const struct python_stack_message *stack = message;

	if (stack->type == PYTHON_CODE) {
		python_codes_add(&walker->codes, message, size);
	} else if (stack->type == PYTHON_SLEEP) {
		walker->handle_sleep(walker->context, stack);
	} else {
		while (walker->by_cpu.len <= stack->cpu)
			vector_add(&walker->by_cpu, (sample_queue){ 0 });
		vector_add(&walker->by_cpu.items[stack->cpu],
			   (struct walked_sample){ stack->end_ns, xmemdup(message, size) });
	}
	return 0;
}

static int load(struct python_walker *walker, size_t nr_cpus, struct error *err)
{
	struct python_bpf *bpf = walker->bpf = python_bpf__open();
	uint32_t ring_size = MIN_RING_SIZE;

	if (!bpf)
		return fail_bpf(err, "open");
	while (ring_size < nr_cpus * RING_SIZE_PER_CPU)
		ring_size *= 2;
	bpf_map__set_max_entries(bpf->maps.python_ring, ring_size);
	bpf_widen_lru(bpf->maps.python_programs);
	if (!bpf_has_helper(BPF_FUNC_loop))
		return fail(err, "this kernel lacks bpf_loop (Linux 5.17)");
	if (python_bpf__load(bpf) < 0)
		return fail_bpf(err, "load");
	if (bpf_run_here(bpf->progs.learn_namespace, err) < 0)
		return -1;
	walker->ring =
		ring_buffer__new(bpf_map__fd(bpf->maps.python_ring), take_message, walker, NULL);
	if (!walker->ring)
		return fail_bpf(err, "read from");

	void *memory = mmap(NULL, sizeof(*walker->memory), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(bpf->maps.python_memory), 0);

	if (memory == MAP_FAILED)
		return fail_bpf(err, "read from");
	walker->memory = memory;
	return 0;
}

struct python_walker *python_walker_new(size_t nr_cpus, python_sleep_handler *handle, void *context,
					struct error *err)
{
	struct python_walker *walker = NEW(struct python_walker);

	walker->codes = python_codes_empty();
	walker->handle_sleep = handle;
	walker->context = context;
	bpf_set_up_log();
	if (load(walker, nr_cpus, err) < 0)
		python_walker_free(TAKE(walker));
	return walker;
}

/* Drops the samples at the queue's start that are taken, or older than a time. */
static void shorten(sample_queue *queue, uint64_t oldest_ns)
{
	size_t count = 0;

	while (count < queue->len &&
	       (!queue->items[count].stack || queue->items[count].end_ns < oldest_ns))
		free(queue->items[count++].stack);
	queue->len -= count;
	if (count)
		memmove(queue->items, queue->items + count, queue->len * sizeof(*queue->items));
}

void python_walker_free(struct python_walker *walker)
{
	if (!walker)
		return;
	vector_for_each(queue, &walker->by_cpu) {
		shorten(queue, UINT64_MAX);
		vector_release(queue);
	}
	vector_release(&walker->by_cpu);
	python_codes_clear(&walker->codes);
	if (walker->memory)
		munmap(walker->memory, sizeof(*walker->memory));
	ring_buffer__free(walker->ring);
	python_bpf__destroy(walker->bpf);
	free(walker);
}

int python_walker_program(const struct python_walker *walker)
{
	return bpf_program__fd(walker->bpf->progs.python_sample);
}

void python_walker_share_maps(const struct python_walker *walker, struct bpf_object *object)
{
	const struct bpf_map *const maps[] = {
		walker->bpf->maps.python_programs,
		walker->bpf->maps.python_walks,
		walker->bpf->maps.python_memory,
		walker->bpf->maps.python_ring,
	};

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		bpf_map__reuse_fd(bpf_object__find_map_by_name(object, bpf_map__name(maps[i])),
				  bpf_map__fd(maps[i]));
}

bool python_walker_find(const struct python_walker *walker, const struct python_key *key,
			struct python_program *program)
{
	return !bpf_map_lookup_elem(bpf_map__fd(walker->bpf->maps.python_programs), key, program);
}

bool python_walker_add(const struct python_walker *walker, const struct python_key *key,
		       const struct python_program *program)
{
	return !bpf_map_update_elem(bpf_map__fd(walker->bpf->maps.python_programs), key, program,
				    BPF_ANY);
}

void python_walker_forget(struct python_walker *walker)
{
	memset(walker->memory->sent, 0, sizeof(walker->memory->sent));
}

void python_walker_drain(struct python_walker *walker, struct diagnostics *diagnostics)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (python_codes_are_full(&walker->codes)) {
		python_walker_forget(walker);
		python_codes_age(&walker->codes);
	}
	ring_buffer__consume(walker->ring);
	vector_for_each(queue, &walker->by_cpu)
		shorten(queue, now_ns > 2 * STACK_PATIENCE_NS ? now_ns - 2 * STACK_PATIENCE_NS : 0);
	diagnose(
		diagnostics, "python_messages_lost", AFFECTS_SYMBOLS,
		bpf_take_tally(&walker->memory->nr_lost),
		"some stacks have no Python frames, because these did not fit into their ring; lower -F");
}

static uint64_t skew_of(const struct python_stack_message *stack, uint64_t time_ns)
{
	return time_ns < stack->start_ns ? stack->start_ns - time_ns :
	       time_ns > stack->end_ns	 ? time_ns - stack->end_ns :
					   0;
}

struct python_stack_message *python_walker_take(struct python_walker *walker, uint32_t cpu,
						uint64_t time_ns, uint64_t stack_pointer)
{
	ring_buffer__consume(walker->ring);
	if (cpu >= walker->by_cpu.len)
		return NULL;

	const sample_queue *queue = &walker->by_cpu.items[cpu];
	struct walked_sample *best = NULL;
	size_t low = 0, high = queue->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (queue->items[middle].end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	/* It is the last walk before the sample's time, or the first after it. */
	for (size_t i = low ? low - 1 : 0; i <= low && i < queue->len; i++) {
		const struct python_stack_message *stack = queue->items[i].stack;

		if (stack && stack->id == stack_pointer &&
		    skew_of(stack, time_ns) < (best ? skew_of(best->stack, time_ns) : MAX_SKEW_NS))
			best = &queue->items[i];
	}
	return best ? TAKE(best->stack) : NULL;
}

const struct python_codes *python_walker_codes(const struct python_walker *walker)
{
	return &walker->codes;
}
