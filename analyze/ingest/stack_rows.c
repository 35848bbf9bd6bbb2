#include "analyze/ingest/stack_rows.h"

enum { TRUNK_STEP = 8, TWIG_START = 2 };

/* Few enough to stay in the CPU's cache. */
enum { MAX_WAITING_FRAMES = 1 << 18 };

#define NO_TRUNK UINT32_MAX

/* A stack that this recording has used for the first time. */
struct waiting_stack {
	uint32_t number, trunk, len;
	uint8_t ending;
	bool is_new, is_trunk_new;
};

struct stack_rows {
	struct recording *recording;
	struct frame_rows *frames;
	struct shared_rows *stacks, *trunks;
	int64_t first_frame_id;
	uint32_t first_new_stack, first_new_trunk;
	struct inserter *stack_rows, *trunk_rows;
	byte_vector text;

	VECTOR(struct waiting_stack) waiting;
	VECTOR(uint32_t) waiting_frames; /* back to back */
	VECTOR(struct stack_summary) summaries;

	struct map trait_numbers;
	VECTOR(const struct stack_traits *) traits;
	VECTOR(uint32_t) draft; /* the words of a struct stack_traits */
	VECTOR(uint32_t)
	last_seen; /* by binary: one more than the last stack with it in `unnamed` */
};

struct stack_rows *stack_rows_new(struct recording *recording, struct frame_rows *frames)
{
	struct stack_rows *rows = NEW(struct stack_rows);
	struct shared_rows *tables = recording->dictionary->tables;

	*rows = (struct stack_rows){
		.recording = recording,
		.frames = frames,
		.stacks = &tables[SHARED_STACKS],
		.trunks = &tables[SHARED_TRUNKS],
		.first_frame_id = tables[SHARED_FRAMES].first_id,
		.first_new_stack = tables[SHARED_STACKS].len,
		.first_new_trunk = tables[SHARED_TRUNKS].len,
		.stack_rows = store_inserter(
			recording->store,
			"_stack (frame_id, twig, signature, trunk_id, ending, innermost_id, stack_id)"),
		.trunk_rows =
			store_inserter(recording->store, "_trunk (frames, signature, trunk_id)"),
		.trait_numbers = MAP_OF(uint32_t),
	};
	return rows;
}

void stack_rows_free(struct stack_rows *rows)
{
	if (!rows)
		return;
	vector_release(&rows->text);
	vector_release(&rows->waiting);
	vector_release(&rows->waiting_frames);
	vector_release(&rows->summaries);
	map_clear(&rows->trait_numbers);
	vector_release(&rows->traits);
	vector_release(&rows->draft);
	vector_release(&rows->last_seen);
	free(rows);
}

static size_t trunk_start(size_t len)
{
	return TWIG_START + (len - TWIG_START) % TRUNK_STEP;
}

void stack_rows_expect(struct stack_rows *rows, struct frame_list *list)
{
	const uint32_t *numbers = frame_rows_numbers(rows->frames);
	size_t start = trunk_start(list->len);

	for (size_t i = list->frames[0] == NO_FRAME; i < list->len; i++)
		list->frames[i] = numbers[list->frames[i]];
	list->whole = frames_digest(list->frames, list->len, list->ending);
	numbering_prefetch(&rows->stacks->by_digest, list->whole);
	if (start == list->len)
		return;
	list->trunk = frames_digest(list->frames + start, list->len - start, 0);
	numbering_prefetch(&rows->trunks->by_digest, list->trunk);
}

uint32_t stack_rows_get(struct stack_rows *rows, const struct frame_list *list)
{
	struct waiting_stack stack = { .trunk = NO_TRUNK,
				       .len = list->len,
				       .ending = list->ending };

	stack.number = shared_rows_get(rows->stacks, list->whole, &stack.is_new);
	if (!shared_rows_use(rows->stacks, stack.number))
		return stack.number;
	if (trunk_start(list->len) < list->len) {
		stack.trunk = shared_rows_get(rows->trunks, list->trunk, &stack.is_trunk_new);
		shared_rows_use(rows->trunks, stack.trunk);
	}
	vector_add(&rows->waiting, stack);
	vector_append(&rows->waiting_frames, list->frames, list->len);
	return stack.number;
}

struct cell stack_rows_id(const struct stack_rows *rows, uint32_t number)
{
	return int_cell_if(number != NO_STACK, rows->stacks->first_id + number);
}

bool stack_rows_is_crowded(const struct stack_rows *rows)
{
	return rows->waiting_frames.len >= MAX_WAITING_FRAMES;
}

/* printf would take longer than all else that a new stack needs. */
static char *put_decimal_before(char *end, uint64_t number)
{
	do
		*--end = '0' + number % 10;
	while (number /= 10);
	return end;
}

/* Good until the next call. */
static struct cell frames_cell(struct stack_rows *rows, const uint32_t *frames, size_t count)
{
	vector_reserve(&rows->text, (count + 1) * sizeof(",9223372036854775807"));

	char *end = rows->text.items + rows->text.cap, *start = end;

	while (count--) {
		start = put_decimal_before(start, rows->first_frame_id + frames[count]);
		*--start = ',';
	}
	return bytes_cell(SQLITE_TEXT, start, end - start);
}

static struct cell signature_cell(const struct named_frame *named, const uint32_t *frames,
				  size_t count)
{
	int64_t signature = 0;

	for (size_t i = 0; i < count; i++)
		signature |= named[frames[i]].signature;
	return int_cell(signature);
}

static void insert_stack(struct stack_rows *rows, const struct waiting_stack *stack,
			 const uint32_t *frames, const struct named_frame *named)
{
	size_t start = trunk_start(stack->len);
	uint32_t at_ip = frames[0], innermost = frames[1];

	if (stack->is_trunk_new)
		INSERT(rows->trunk_rows, frames_cell(rows, frames + start, stack->len - start),
		       signature_cell(named, frames + start, stack->len - start),
		       shared_rows_new_id(rows->trunks, stack->trunk));
	if (stack->is_new)
		INSERT(rows->stack_rows,
		       int_cell_if(at_ip != NO_FRAME, rows->first_frame_id + at_ip),
		       frames_cell(rows, frames + TWIG_START, start - TWIG_START),
		       signature_cell(named, frames + 1, start - 1),
		       int_cell_if(stack->trunk != NO_TRUNK, rows->trunks->first_id + stack->trunk),
		       text_cell(ending_name(stack->ending)),
		       int_cell_if(innermost != at_ip, rows->first_frame_id + innermost),
		       shared_rows_new_id(rows->stacks, stack->number));
}

static void add_unnamed(struct stack_rows *rows, uint32_t stack, uint32_t binary)
{
	while (rows->last_seen.len <= binary)
		vector_add(&rows->last_seen, 0);
	if (EXCHANGE(rows->last_seen.items[binary], stack + 1) != stack + 1)
		vector_add(&rows->draft, binary);
}

static uint32_t find_traits(struct stack_rows *rows, const struct waiting_stack *stack,
			    const uint32_t *frames, const struct named_frame *named)
{
	enum { HEAD_WORDS = sizeof(struct stack_traits) / sizeof(uint32_t) };
	struct stack_traits head = {
		.ending = stack->ending,
		.is_first_unnamed = named[frames[1]].signature == UNNAMED_SIGNATURE,
	};
	bool added;

	rows->draft.len = 0;
	vector_append(&rows->draft, &head, HEAD_WORDS);
	for (size_t i = 1; i < stack->len; i++) {
		const struct named_frame *frame = &named[frames[i]];

		head.outermost_binary = frame->binary ?: head.outermost_binary;
		if (frame->signature == UNNAMED_SIGNATURE)
			add_unnamed(rows, stack->number, frame->binary);
	}
	head.nr_unnamed = rows->draft.len - HEAD_WORDS;
	memcpy(rows->draft.items, &head, sizeof(head));

	uint32_t *number = map_get(&rows->trait_numbers, rows->draft.items,
				   rows->draft.len * sizeof(uint32_t), &added);

	if (added) {
		*number = rows->traits.len;
		vector_add(&rows->traits, map_key(&rows->trait_numbers, number));
	}
	return *number;
}

const struct stack_summary *stack_rows_store(struct stack_rows *rows)
{
	const struct named_frame *named = frame_rows_store(rows->frames);
	const uint32_t *frames = rows->waiting_frames.items;

	while (rows->summaries.len < rows->stacks->len)
		vector_add(&rows->summaries, (struct stack_summary){ 0 });
	vector_for_each(stack, &rows->waiting) {
		insert_stack(rows, stack, frames, named);
		rows->summaries.items[stack->number] = (struct stack_summary){
			frames[0] == NO_FRAME ? NO_SYMBOL : named[frames[0]].symbol,
			find_traits(rows, stack, frames, named),
		};
		frames += stack->len;
	}
	rows->waiting.len = rows->waiting_frames.len = 0;
	return rows->summaries.items;
}

const struct stack_traits *stack_rows_traits(const struct stack_rows *rows, uint32_t number)
{
	return rows->traits.items[number];
}

void stack_rows_void_signatures(struct stack_rows *rows)
{
	store_run(rows->recording->store,
		  "UPDATE _stack SET signature = -1 WHERE stack_id >= :stack_id;"
		  "UPDATE _trunk SET signature = -1 WHERE trunk_id >= :trunk_id;"
		  "DELETE FROM _stack_wait WHERE stack_id >= :stack_id",
		  BINDINGS(BIND_INT(":stack_id", rows->stacks->first_id + rows->first_new_stack),
			   BIND_INT(":trunk_id", rows->trunks->first_id + rows->first_new_trunk)));
}
