#include "analyze/ingest/stack_table.h"

#include "analyze/ingest/endings.h"
#include "perfdata/note.h"

/* A series has many short files, for which clearing the large table would be a tenth of the work.
 */
enum { FEW_RECENT_STACKS = 1 << 12, MANY_RECENT_STACKS = 1 << 18 };

enum { RECENT_BITS = 13 };
enum { RUNTIME_TAG = 1 }; /* in a recent_address, whose address is then a runtime's site */

/* A newcomer takes the place of the raw stack that was there, so their memory is bounded. */
struct recent_stack {
	struct digest key;
	struct stack stack;
};

/* Spares the search of the space and of the frames for an address that was just seen. */
struct recent_address {
	uint64_t address, tag; /* no address has the tag 0 */
	uint64_t base; /* the address less its offset in the binary */
	struct frame_run run;
};

struct open_query {
	struct frame_query query;
	size_t run; /* where in `runs` the answer goes */
	uint64_t address, tag;
};

/* A stack of the current call that is not among the recent ones. */
struct fresh_stack {
	size_t index; /* among those of the call */
	size_t first_run, end_run; /* the ip's, which may be empty, then the chain's */
	struct frame_list list;
	uint32_t runtime_stack;
	bool has_user_space;
};

struct stack_table {
	struct code_map *code;
	const struct runtime_code *runtimes;
	struct frames *frames;
	struct endings endings;
	struct stack_rows *rows;
	struct recent_stack *recent_stacks;
	size_t nr_slots, nr_misses; /* of recent_stacks */
	struct recent_address recent_addresses[1 << RECENT_BITS];

	uint64_t space_serial; /* of the stack being taken apart */
	VECTOR(struct frame_run) runs;
	VECTOR(struct open_query) queries;
	VECTOR(uint32_t) lists; /* back to back */
};

/* Forgets the stacks that were there. */
static void resize_recent(struct stack_table *stacks, size_t nr_slots)
{
	free_table(stacks->recent_stacks, stacks->nr_slots * sizeof(struct recent_stack));
	stacks->recent_stacks = xalloc_table(nr_slots * sizeof(struct recent_stack));
	stacks->nr_slots = nr_slots;
}

struct stack_table *stack_table_new(struct code_map *code, const struct runtime_code *runtimes,
				    struct frames *frames, struct stack_rows *rows)
{
	struct stack_table *stacks = NEW(struct stack_table);

	stacks->code = code;
	stacks->runtimes = runtimes;
	stacks->frames = stacks->endings.frames = frames;
	stacks->rows = rows;
	resize_recent(stacks, FEW_RECENT_STACKS);
	return stacks;
}

void stack_table_free(struct stack_table *stacks)
{
	if (!stacks)
		return;
	free_table(stacks->recent_stacks, stacks->nr_slots * sizeof(struct recent_stack));
	endings_release(&stacks->endings);
	vector_release(&stacks->runs);
	vector_release(&stacks->queries);
	vector_release(&stacks->lists);
	free(stacks);
}

static unsigned int cpumode_after(uint64_t marker)
{
	switch (marker) {
	case PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	default:
		/* A guest or the hypervisor, whose mappings we do not have. */
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	}
}

static struct recent_address *address_slot(struct stack_table *stacks, uint64_t address,
					   uint64_t tag)
{
	return &stacks->recent_addresses[(address + (tag << 32)) * 0x9e3779b97f4a7c15 >>
					 (64 - RECENT_BITS)];
}

static inline void add_query(struct stack_table *stacks, struct open_query open)
{
	open.run = stacks->runs.len;
	frames_expect(stacks->frames, &vector_add(&stacks->queries, open)->query);
	vector_add(&stacks->runs, (struct frame_run){ 0 });
}

/* Returns the address less its offset in the binary. */
static inline uint64_t add_address(struct stack_table *stacks, const struct raw_stack *raw,
				   unsigned int cpumode, uint64_t address, bool is_return)
{
	bool in_kernel = cpumode == PERF_RECORD_MISC_KERNEL;
	uint64_t version = in_kernel ? stacks->code->nr_kernel_changes : stacks->space_serial;
	uint64_t tag = (version + 1) << 4 | cpumode << 1 | is_return;
	const struct recent_address *recent = address_slot(stacks, address, tag);

	if (recent->address == address && recent->tag == tag) {
		vector_add(&stacks->runs, recent->run);
		return recent->base;
	}

	struct place place = code_map_find(stacks->code, raw->space, cpumode, address);
	enum frame_role role = !is_return ? FRAME_EXACT :
			       in_kernel  ? FRAME_KERNEL_RETURN :
					    FRAME_RETURN;

	add_query(stacks, (struct open_query){ .query = { .place = place, .role = role },
					       .address = address,
					       .tag = tag });
	return address - place.offset;
}

static void answer_queries(struct stack_table *stacks)
{
	vector_for_each(open, &stacks->queries) {
		struct frame_run run = frames_get(stacks->frames, &open->query);

		stacks->runs.items[open->run] = run;
		*address_slot(stacks, open->address, open->tag) =
			(struct recent_address){ open->address, open->tag,
						 open->address - open->query.place.offset, run };
	}
}

static bool is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

/* The user's part of a chain that cgrec wrote follows one marker. */
static size_t count_user_frames(const struct raw_stack *raw)
{
	const uint64_t *entry = raw->chain, *end = entry + raw->chain_len;
	size_t count = 0;

	while (entry < end && *entry++ != (uint64_t)PERF_CONTEXT_USER)
		;
	while (entry + count < end && !is_marker(entry[count]))
		count++;
	return count;
}

/* Adds the runtime's frames that stand in place of one native frame. Returns the rest of them. */
static uint32_t add_runtime_frames(struct stack_table *stacks, uint32_t rest, size_t position)
{
	while (rest) {
		struct runtime_frame frame = runtime_code_frame(stacks->runtimes, rest);
		const struct recent_address *recent = address_slot(stacks, frame.site, RUNTIME_TAG);

		if (frame.position != position)
			break;
		if (recent->address == frame.site && recent->tag == RUNTIME_TAG)
			vector_add(&stacks->runs, recent->run);
		else
			add_query(stacks,
				  (struct open_query){ .query = { .role = FRAME_RETURN,
								  .runtime_site = frame.site },
						       .address = frame.site,
						       .tag = RUNTIME_TAG });
		rest = frame.caller;
	}
	return rest;
}

static void add_chain(struct stack_table *stacks, const struct raw_stack *raw,
		      uint32_t runtime_stack)
{
	size_t position = runtime_stack ? count_user_frames(raw) : 0;
	const uint64_t *entry = raw->chain, *end = entry + raw->chain_len;
	unsigned int cpumode = raw->cpumode;
	bool is_return = false;

	for (; entry < end; entry++) {
		if (!is_marker(*entry)) {
			uint32_t before = runtime_stack;

			if (position && cpumode == PERF_RECORD_MISC_USER)
				runtime_stack = add_runtime_frames(stacks, before, position--);
			if (runtime_stack == before)
				add_address(stacks, raw, cpumode, *entry, is_return);
			is_return = true;
			continue;
		}

		bool leads_nowhere = entry + 1 == end || is_marker(entry[1]);

		if (*entry == CONTEXT_CUT && is_return && leads_nowhere)
			add_query(stacks, (struct open_query){ .query.role = FRAME_CUT });
		cpumode = cpumode_after(*entry);
		is_return = false;
	}
	add_runtime_frames(stacks, runtime_stack, 0);
}

/* Returns the ip less its offset in the binary. */
static uint64_t add_ip(struct stack_table *stacks, const struct raw_stack *raw,
		       uint32_t runtime_stack)
{
	struct runtime_frame leaf = runtime_code_frame(stacks->runtimes, runtime_stack);

	if (!leaf.position || raw->cpumode != PERF_RECORD_MISC_USER ||
	    leaf.position != count_user_frames(raw))
		return add_address(stacks, raw, raw->cpumode, raw->ip, false);

	uint64_t offset = code_map_find(stacks->code, raw->space, raw->cpumode, raw->ip).offset;

	add_query(stacks, (struct open_query){ .query = { .place.offset = offset,
							  .role = FRAME_EXACT,
							  .runtime_site = leaf.site } });
	return raw->ip - offset;
}

static struct stack take_apart(struct stack_table *stacks, const struct raw_stack *raw,
			       struct fresh_stack *fresh)
{
	struct stack stack = { .number = NO_STACK };

	stacks->space_serial = space_serial(raw->space);
	fresh->first_run = stacks->runs.len;
	if (raw->has_ip)
		stack.ip_base = add_ip(stacks, raw, fresh->runtime_stack);
	else
		vector_add(&stacks->runs, (struct frame_run){ 0 });
	add_chain(stacks, raw, fresh->runtime_stack);
	fresh->end_run = stacks->runs.len;
	fresh->has_user_space = raw->space;
	fresh->list.ending = ending_of_chain(raw->chain, raw->chain_len);
	return stack;
}

/* Appends the frame list to `lists`. A stack without a chain consists of its ip. */
static void add_list(struct stack_table *stacks, struct fresh_stack *fresh)
{
	const struct frame_run *at_ip = &stacks->runs.items[fresh->first_run];
	const struct frame_run *end = &stacks->runs.items[fresh->end_run];
	size_t start = stacks->lists.len;

	vector_add(&stacks->lists, at_ip->count ? at_ip->first + at_ip->count - 1 : NO_FRAME);
	for (const struct frame_run *run = at_ip + (at_ip + 1 < end); run < end; run++)
		for (uint32_t i = 0; i < run->count; i++)
			vector_add(&stacks->lists, run->first + i);
	fresh->list.len = stacks->lists.len - start;
	if (!fresh->list.ending && at_ip + 1 < end)
		fresh->list.ending =
			endings_judge(&stacks->endings, stacks->lists.items + start + 1,
				      fresh->list.len - 1, fresh->has_user_space);
}

static struct digest key_of(const struct stack_table *stacks, const struct raw_stack *raw,
			    uint32_t runtime_stack)
{
	struct digest key = digest_of(raw->chain, raw->chain_len * sizeof(uint64_t),
				      stacks->code->nr_kernel_changes << 32 | runtime_stack);

	/* A digest is random, so this keeps keys apart as well as hashing these would. */
	key.low ^= raw->ip;
	key.high ^= space_serial(raw->space) << 4 | raw->cpumode << 1 | raw->has_ip;
	return key;
}

static struct recent_stack *stack_slot(const struct stack_table *stacks, struct digest key)
{
	return &stacks->recent_stacks[(key.low + (key.high >> 4)) & (stacks->nr_slots - 1)];
}

static void find_rows(struct stack_table *stacks, struct fresh_stack *fresh, size_t count,
		      struct stack *results)
{
	answer_queries(stacks);
	for (size_t i = 0; i < count; i++)
		add_list(stacks, &fresh[i]);
	for (size_t i = 0, start = 0; i < count; start += fresh[i++].list.len) {
		fresh[i].list.frames = stacks->lists.items + start;
		if (fresh[i].list.len > 1)
			stack_rows_expect(stacks->rows, &fresh[i].list);
	}
	for (size_t i = 0; i < count; i++)
		if (fresh[i].list.len > 1)
			results[fresh[i].index].number =
				stack_rows_get(stacks->rows, &fresh[i].list);
	stacks->runs.len = stacks->queries.len = stacks->lists.len = 0;
}

/* Each loop has the memory fetched that the next one needs. */
void stack_table_get(struct stack_table *stacks, const struct raw_stack *raws, size_t count,
		     struct stack *results)
{
	struct digest keys[STACKS_AT_ONCE];
	uint32_t runtime_stacks[STACKS_AT_ONCE];
	struct fresh_stack fresh[STACKS_AT_ONCE];
	size_t nr_fresh = 0;

	if (stacks->nr_slots < MANY_RECENT_STACKS && stacks->nr_misses > 2 * stacks->nr_slots)
		resize_recent(stacks, MANY_RECENT_STACKS);
	for (size_t i = 0; i < count; i++) {
		runtime_stacks[i] =
			runtime_code_stack(stacks->runtimes, raws[i].tid, raws[i].time_ns);
		keys[i] = key_of(stacks, &raws[i], runtime_stacks[i]);
		__builtin_prefetch(stack_slot(stacks, keys[i]));
	}
	for (size_t i = 0; i < count; i++) {
		const struct recent_stack *recent = stack_slot(stacks, keys[i]);

		if (recent->key.low == keys[i].low && recent->key.high == keys[i].high) {
			results[i] = recent->stack;
		} else {
			fresh[nr_fresh].index = i;
			fresh[nr_fresh].runtime_stack = runtime_stacks[i];
			results[i] = take_apart(stacks, &raws[i], &fresh[nr_fresh++]);
		}
	}
	stacks->nr_misses += nr_fresh;
	find_rows(stacks, fresh, nr_fresh, results);
	for (size_t k = 0; k < nr_fresh; k++) {
		size_t i = fresh[k].index;

		*stack_slot(stacks, keys[i]) = (struct recent_stack){ keys[i], results[i] };
	}
}

struct cell stack_table_id(struct stack_table *stacks, const struct raw_stack *raw)
{
	struct stack stack;

	stack_table_get(stacks, raw, 1, &stack);
	return stack_rows_id(stacks->rows, stack.number);
}
