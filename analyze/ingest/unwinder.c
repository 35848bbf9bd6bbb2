#include "analyze/ingest/unwinder.h"

struct unwinder {
	struct walk walk;
	struct code_map *code;
	const struct host *host;
	struct diagnostics *diagnostics;

	/* Of the sample at hand. */
	const struct space *space;
	struct thread_state thread;
	frame_vector frames;
};

static struct place place_at(const struct unwinder *unwinder, uint64_t address)
{
	return code_map_find(unwinder->code, unwinder->space, PERF_RECORD_MISC_USER, address);
}

static struct code find_code(struct walk *walk, uint64_t address)
{
	const struct unwinder *unwinder = container_of(walk, struct unwinder, walk);

	return symbols_code(unwinder->code->symbols, place_at(unwinder, address));
}

struct unwinder *unwinder_new(struct code_map *code, struct diagnostics *diagnostics)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	*unwinder = (struct unwinder){
		.walk = { &unwinder->thread, find_code, .frames = &unwinder->frames },
		.code = code,
		.host = symbols_host(code->symbols),
		.diagnostics = diagnostics,
	};
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (unwinder)
		vector_release(&unwinder->frames);
	free(unwinder);
}

/* False unless it is of a 64-bit program on a machine that we know. */
static bool take_sample(struct unwinder *unwinder, const struct sample *sample,
			const struct space *space)
{
	struct thread_state *thread = &unwinder->thread;

	unwinder->space = space;
	thread->machine = thread->machine ?: machine_named(unwinder->host->arch);
	return thread->machine && registers_of_sample(thread->machine, sample, &thread->registers);
}

static const char *last_file(struct unwinder *unwinder)
{
	size_t last = unwinder->frames.len - 1;
	struct place place = place_at(unwinder, unwinder->frames.items[last].address - (last > 0));

	return place.binary ? symbols_identity(place.binary)->path : "unmapped memory";
}

static void count_early_end(struct unwinder *unwinder, enum ending ending)
{
	struct diagnostics *diagnostics = unwinder->diagnostics;

	if (ending == ENDING_NO_MAPPING || ending == ENDING_NO_STACK)
		diagnose(diagnostics, "unwind_without_mapping", AFFECTS_NOTHING, 1,
			 "stacks have one user frame, because their code or stack was not mapped; "
			 "that is usual during an exec or a page fault");
	else if (ending == ENDING_SHORT_COPY)
		diagnose(diagnostics, "unwind_out_of_stack", AFFECTS_SYMBOLS, 1,
			 "stacks lack their outer frames, which lay beyond the bytes that were "
			 "copied; record with cgrec's default, --call-graph auto");
	else if (ending == ENDING_NO_FILE)
		diagnose(diagnostics, "unwind_without_file", AFFECTS_SYMBOLS, 1,
			 "stacks end early in code whose file was not found, first in %s; see "
			 "'cganalyze report missing'",
			 last_file(unwinder));
	else if (ending == ENDING_NO_RULE)
		diagnose(diagnostics, "unwind_without_rule", AFFECTS_SYMBOLS, 1,
			 "stacks end early in code with neither unwind tables nor frame pointers, "
			 "first in %s; see 'cganalyze report stacks'",
			 last_file(unwinder));
	else if (ending == ENDING_TOO_DEEP)
		diagnose(diagnostics, "unwind_too_deep", AFFECTS_SYMBOLS, 1,
			 "stacks lack their outer frames, because they have more than %d",
			 MAX_FRAMES);
}

void unwinder_append_chain(struct unwinder *unwinder, const struct sample *sample,
			   const struct space *space, chain_vector *chain)
{
	struct thread_state *thread = &unwinder->thread;
	enum ending ending = ENDING_UNKNOWN;

	if (take_sample(unwinder, sample, space) && thread->registers.ip &&
	    register_get(&thread->registers, thread->machine->stack_pointer,
			 &thread->copy.address)) {
		thread->copy.bytes = sample->user_stack;
		thread->copy.size = sample->user_stack_size;
		ending = walk_stack(&unwinder->walk);
		count_early_end(unwinder, ending);
	} else {
		diagnose(
			unwinder->diagnostics, "unwind_unsupported", AFFECTS_SYMBOLS, 1,
			"%s; record with --call-graph fp",
			unwinder->host->arch ?
				"copied stacks are unwound only for 64-bit programs on x86-64 and arm64" :
				"the file does not name its architecture, as when perf is killed");
		unwinder->frames.len = 0;
		if (thread->registers.ip)
			vector_add(&unwinder->frames,
				   (struct walked_frame){ .address = thread->registers.ip });
	}
	chain_append_frames(chain, &unwinder->frames, ending);
}

uint64_t unwinder_leaf_caller(struct unwinder *unwinder, const struct sample *sample,
			      const struct space *space, uint64_t ip)
{
	if (!take_sample(unwinder, sample, space) || !unwinder->thread.machine->has_link_register)
		return 0;
	unwinder->thread.registers.ip = ip;
	return walk_leaf_caller(&unwinder->walk);
}
