#include "analyze/ingest/stack_table.h"

#include "perfdata/note.h"

/* Each process has raw stacks of its own; starting afresh now and then bounds their memory. */
enum { MAX_RAW_STACKS = 1 << 20, RECENT_BITS = 14 };

/* Spares the search of the space and of the frames for an address that was just seen. */
struct recent_address {
	uint64_t address, tag;
	struct frame_run run;
};

struct stack_table {
	struct recording *recording;
	struct code_map *code;
	struct frames *frames;
	struct inserter *rows;

	struct map by_raw; /* of struct stack, by the digest of a raw stack */
	struct map by_frames; /* of ids, by the digest of `ids` */
	uint64_t nr_kernel_changes; /* when by_raw was last empty */
	struct recent_address recent[1 << RECENT_BITS];

	VECTOR(uint32_t) ids; /* the frame of the ip, then those of the chain */
	byte_vector json;
};

struct stack_table *stack_table_new(struct recording *recording, struct code_map *code,
				    struct frames *frames)
{
	struct stack_table *stacks = NEW(struct stack_table);

	stacks->recording = recording;
	stacks->code = code;
	stacks->frames = frames;
	stacks->rows = store_inserter(recording->store, "_stack (stack_id, frame_id, frames)");
	stacks->by_raw = MAP_OF(struct stack);
	stacks->by_frames = MAP_OF(int64_t);
	return stacks;
}

void stack_table_free(struct stack_table *stacks)
{
	if (!stacks)
		return;
	map_clear(&stacks->by_raw);
	map_clear(&stacks->by_frames);
	vector_release(&stacks->ids);
	vector_release(&stacks->json);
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

static void add_run(struct stack_table *stacks, struct frame_run run)
{
	for (uint32_t i = 0; i < run.count; i++)
		vector_add(&stacks->ids, run.first + i);
}

static struct frame_run frames_of(struct stack_table *stacks, const struct space *space,
				  unsigned int cpumode, uint64_t address, bool is_return)
{
	bool in_kernel = cpumode == PERF_RECORD_MISC_KERNEL;
	uint64_t version = in_kernel ? stacks->code->nr_kernel_changes : space_serial(space);
	uint64_t tag = version << 4 | cpumode << 1 | is_return;
	struct recent_address *recent =
		&stacks->recent[(address + (tag << 32)) * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];

	if (recent->address == address && recent->tag == tag && recent->run.count)
		return recent->run;

	struct place place = code_map_find(stacks->code, space, cpumode, address);
	enum frame_role role = !is_return ? FRAME_EXACT :
			       in_kernel  ? FRAME_KERNEL_RETURN :
					    FRAME_RETURN;

	*recent = (struct recent_address){ address, tag, frames_at(stacks->frames, place, role) };
	return recent->run;
}

static void add_chain(struct stack_table *stacks, const struct raw_stack *raw)
{
	struct cursor chain = cursor_over(raw->chain, raw->chain_len * sizeof(uint64_t), false);
	unsigned int cpumode = raw->cpumode;
	bool is_return = false;

	while (cursor_left(&chain)) {
		uint64_t entry = cursor_u64(&chain, "a frame");

		if (entry < (uint64_t)PERF_CONTEXT_MAX) {
			add_run(stacks, frames_of(stacks, raw->space, cpumode, entry, is_return));
			is_return = true;
			continue;
		}

		struct cursor ahead = chain;
		bool leads_nowhere = !cursor_left(&ahead) ||
				     cursor_u64(&ahead, "a frame") >= (uint64_t)PERF_CONTEXT_MAX;

		if (entry == CONTEXT_CUT && is_return && leads_nowhere)
			add_run(stacks, frames_at(stacks->frames, (struct place){ 0 }, FRAME_CUT));
		cpumode = cpumode_after(entry);
		is_return = false;
	}
}

/* printf would take longer than all else that a new stack needs. */
static char *put_decimal(char *out, uint64_t number)
{
	size_t len = 1;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		len++;
	for (size_t i = len; i--; number /= 10)
		out[i] = '0' + number % 10;
	return out + len;
}

static void store_stack(struct stack_table *stacks, const struct stack *stack)
{
	int64_t first_frame = stacks->recording->first.frame;

	vector_reserve(&stacks->json, stacks->ids.len * sizeof("9223372036854775807,"));

	char *end = stacks->json.items;

	for (size_t i = 1; i < stacks->ids.len; i++) {
		*end++ = i == 1 ? '[' : ',';
		end = put_decimal(end, first_frame + stacks->ids.items[i]);
	}
	*end++ = ']';
	INSERT(stacks->rows, int_cell(stack->id),
	       int_cell_if(stack->frame != NO_FRAME, first_frame + stack->frame),
	       bytes_cell(SQLITE_TEXT, stacks->json.items, end - stacks->json.items));
}

static struct stack resolve(struct stack_table *stacks, const struct raw_stack *raw)
{
	struct stack stack = { .frame = NO_FRAME };
	struct frame_run at_ip = { 0 };

	if (raw->has_ip) {
		at_ip = frames_of(stacks, raw->space, raw->cpumode, raw->ip, false);
		stack.frame = at_ip.first + at_ip.count - 1;
		stack.ip_base =
			raw->ip -
			code_map_find(stacks->code, raw->space, raw->cpumode, raw->ip).offset;
	}
	stacks->ids.len = 0;
	vector_add(&stacks->ids, stack.frame);
	add_chain(stacks, raw);
	if (stacks->ids.len == 1)
		add_run(stacks, at_ip);
	if (stacks->ids.len == 1)
		return stack;

	struct digest key = digest_of(stacks->ids.items, stacks->ids.len * sizeof(uint32_t), 0);
	bool added;
	int64_t *id = map_get(&stacks->by_frames, &key, sizeof(key), &added);

	stack.id = *id = added ? stacks->recording->next.stack++ : *id;
	if (added)
		store_stack(stacks, &stack);
	return stack;
}

struct stack stack_table_get(struct stack_table *stacks, const struct raw_stack *raw)
{
	struct digest key = digest_of(raw->chain, raw->chain_len * sizeof(uint64_t), 0);
	bool added;

	if (stacks->nr_kernel_changes != stacks->code->nr_kernel_changes ||
	    stacks->by_raw.len == MAX_RAW_STACKS) {
		stacks->nr_kernel_changes = stacks->code->nr_kernel_changes;
		map_clear(&stacks->by_raw);
	}
	/* A digest is random, so this keeps keys apart as well as hashing these would. */
	key.low ^= raw->ip;
	key.high ^= space_serial(raw->space) << 4 | raw->cpumode << 1 | raw->has_ip;

	struct stack *stack = map_get(&stacks->by_raw, &key, sizeof(key), &added);

	if (added)
		*stack = resolve(stacks, raw);
	return *stack;
}
