#include "analyze/ingest/stack_table.h"

#include "perfdata/note.h"

enum { RECENT_STACKS = 1 << 18, RECENT_BITS = 16 };

/* A newcomer takes the place of the raw stack that was there, so their memory is bounded. */
struct recent_stack {
	struct digest key;
	struct stack stack;
};

/* Spares the search of the space and of the frames for an address that was just seen. */
struct recent_address {
	uint64_t address, tag;
	uint64_t base; /* the address less its offset in the binary */
	struct frame_run run;
};

struct recent {
	struct recent_stack stacks[RECENT_STACKS];
	struct recent_address addresses[1 << RECENT_BITS];
};

struct stack_table {
	struct code_map *code;
	struct frames *frames;
	struct stack_rows *rows;
	struct recent *recent;
	uint64_t space_serial; /* of the stack being taken apart */
	VECTOR(uint32_t) ids; /* the frame lists of the new stacks of one call, back to back */
};

struct stack_table *stack_table_new(struct recording *recording, struct code_map *code,
				    struct frames *frames)
{
	struct stack_table *stacks = NEW(struct stack_table);

	stacks->code = code;
	stacks->frames = frames;
	stacks->rows = stack_rows_new(recording);
	stacks->recent = xalloc_table(sizeof(*stacks->recent));
	return stacks;
}

void stack_table_free(struct stack_table *stacks)
{
	if (!stacks)
		return;
	stack_rows_free(stacks->rows);
	free_table(stacks->recent, sizeof(*stacks->recent));
	vector_release(&stacks->ids);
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

static inline void add_run(struct stack_table *stacks, struct frame_run run)
{
	for (uint32_t i = 0; i < run.count; i++)
		vector_add(&stacks->ids, run.first + i);
}

/* The result is good until the next call. */
static inline const struct recent_address *look_up(struct stack_table *stacks,
						   const struct raw_stack *raw,
						   unsigned int cpumode, uint64_t address,
						   bool is_return)
{
	bool in_kernel = cpumode == PERF_RECORD_MISC_KERNEL;
	uint64_t version = in_kernel ? stacks->code->nr_kernel_changes : stacks->space_serial;
	uint64_t tag = version << 4 | cpumode << 1 | is_return;
	struct recent_address *recent =
		&stacks->recent->addresses[(address + (tag << 32)) * 0x9e3779b97f4a7c15 >>
					   (64 - RECENT_BITS)];

	if (recent->address == address && recent->tag == tag && recent->run.count)
		return recent;

	struct place place = code_map_find(stacks->code, raw->space, cpumode, address);
	enum frame_role role = !is_return ? FRAME_EXACT :
			       in_kernel  ? FRAME_KERNEL_RETURN :
					    FRAME_RETURN;

	*recent = (struct recent_address){ address, tag, address - place.offset,
					   frames_at(stacks->frames, place, role) };
	return recent;
}

static bool is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static void add_chain(struct stack_table *stacks, const struct raw_stack *raw)
{
	const uint64_t *entry = raw->chain, *end = entry + raw->chain_len;
	unsigned int cpumode = raw->cpumode;
	bool is_return = false;

	for (; entry < end; entry++) {
		if (!is_marker(*entry)) {
			add_run(stacks, look_up(stacks, raw, cpumode, *entry, is_return)->run);
			is_return = true;
			continue;
		}

		bool leads_nowhere = entry + 1 == end || is_marker(entry[1]);

		if (*entry == CONTEXT_CUT && is_return && leads_nowhere)
			add_run(stacks, frames_at(stacks->frames, (struct place){ 0 }, FRAME_CUT));
		cpumode = cpumode_after(*entry);
		is_return = false;
	}
}

/* Appends the stack's frame list to `ids`, and returns its length: 0 if there are no frames. */
static size_t take_apart(struct stack_table *stacks, const struct raw_stack *raw,
			 struct stack *stack)
{
	size_t start = stacks->ids.len;
	struct frame_run at_ip = { 0 };

	stacks->space_serial = space_serial(raw->space);
	*stack = (struct stack){ .frame = NO_FRAME, .number = NO_STACK };
	if (raw->has_ip) {
		const struct recent_address *ip =
			look_up(stacks, raw, raw->cpumode, raw->ip, false);

		at_ip = ip->run;
		stack->frame = at_ip.first + at_ip.count - 1;
		stack->ip_base = ip->base;
	}
	vector_add(&stacks->ids, stack->frame);
	add_chain(stacks, raw);
	if (stacks->ids.len == start + 1)
		add_run(stacks, at_ip);
	if (stacks->ids.len == start + 1)
		stacks->ids.len = start;
	return stacks->ids.len - start;
}

static struct digest key_of(const struct stack_table *stacks, const struct raw_stack *raw)
{
	struct digest key = digest_of(raw->chain, raw->chain_len * sizeof(uint64_t),
				      stacks->code->nr_kernel_changes);

	/* A digest is random, so this keeps keys apart as well as hashing these would. */
	key.low ^= raw->ip;
	key.high ^= space_serial(raw->space) << 4 | raw->cpumode << 1 | raw->has_ip;
	return key;
}

static struct recent_stack *slot_of(const struct stack_table *stacks, struct digest key)
{
	return &stacks->recent->stacks[(key.low + (key.high >> 4)) % RECENT_STACKS];
}

/* Each loop has the memory fetched that the next one needs. */
void stack_table_get(struct stack_table *stacks, const struct raw_stack *raws, size_t count,
		     struct stack *results)
{
	struct digest keys[STACKS_AT_ONCE];
	struct {
		size_t index;
		struct frame_list list;
	} fresh[STACKS_AT_ONCE];
	size_t nr_fresh = 0;

	for (size_t i = 0; i < count; i++) {
		keys[i] = key_of(stacks, &raws[i]);
		__builtin_prefetch(slot_of(stacks, keys[i]));
	}
	stacks->ids.len = 0;
	for (size_t i = 0; i < count; i++) {
		const struct recent_stack *recent = slot_of(stacks, keys[i]);

		if (recent->key.low == keys[i].low && recent->key.high == keys[i].high) {
			results[i] = recent->stack;
			continue;
		}
		fresh[nr_fresh].index = i;
		fresh[nr_fresh].list.len = take_apart(stacks, &raws[i], &results[i]);
		nr_fresh += fresh[nr_fresh].list.len > 0;
	}
	for (size_t k = 0, start = 0; k < nr_fresh; start += fresh[k++].list.len) {
		fresh[k].list.frames = stacks->ids.items + start;
		stack_rows_expect(stacks->rows, &fresh[k].list);
	}
	for (size_t k = 0; k < nr_fresh; k++) {
		size_t i = fresh[k].index;

		results[i].number = stack_rows_get(stacks->rows, &fresh[k].list);
		*slot_of(stacks, keys[i]) = (struct recent_stack){ keys[i], results[i] };
	}
}
