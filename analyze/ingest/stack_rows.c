#include "analyze/ingest/stack_rows.h"

#include "base/numbering.h"

enum { TRUNK_STEP = 8, TWIG_START = 2 };

struct stack_rows {
	struct recording *recording;
	struct inserter *stack_rows, *trunk_rows;
	struct numbering stacks, trunks;
	byte_vector text;
};

struct stack_rows *stack_rows_new(struct recording *recording)
{
	struct stack_rows *rows = NEW(struct stack_rows);

	rows->recording = recording;
	/* SQLite gives the ids that we expect, and does so faster than it checks given ones. */
	rows->stack_rows =
		store_inserter(recording->store, "_stack (frame_id, twig, trunk_id, innermost_id)");
	rows->trunk_rows = store_inserter(recording->store, "_trunk (frames)");
	return rows;
}

void stack_rows_free(struct stack_rows *rows)
{
	if (!rows)
		return;
	numbering_release(&rows->stacks);
	numbering_release(&rows->trunks);
	vector_release(&rows->text);
	free(rows);
}

static size_t trunk_start(const struct frame_list *list)
{
	return TWIG_START + (list->len - TWIG_START) % TRUNK_STEP;
}

void stack_rows_expect(const struct stack_rows *rows, struct frame_list *list)
{
	size_t start = trunk_start(list);

	list->trunk = digest_of(list->frames + start, (list->len - start) * sizeof(uint32_t), 0);
	list->whole = digest_of(list->frames, list->len * sizeof(uint32_t), 0);
	numbering_prefetch(&rows->stacks, list->whole);
	numbering_prefetch(&rows->trunks, list->trunk);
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

/* Good until the next call. */
static struct cell frames_cell(struct stack_rows *rows, const uint32_t *frames, size_t count)
{
	vector_reserve(&rows->text, (count + 1) * sizeof(",9223372036854775807"));

	char *end = rows->text.items;

	for (size_t i = 0; i < count; i++) {
		*end++ = ',';
		end = put_decimal(end, rows->recording->first.frame + frames[i]);
	}
	return bytes_cell(SQLITE_TEXT, rows->text.items, end - rows->text.items);
}

static struct cell trunk_cell(struct stack_rows *rows, const struct frame_list *list)
{
	size_t start = trunk_start(list);
	bool added;

	if (start == list->len)
		return null_cell();

	uint32_t number = numbering_get(&rows->trunks, list->trunk, &added);

	if (added) {
		rows->recording->next.trunk++;
		INSERT(rows->trunk_rows,
		       frames_cell(rows, list->frames + start, list->len - start));
	}
	return int_cell(rows->recording->first.trunk + number);
}

static void store_stack(struct stack_rows *rows, const struct frame_list *list)
{
	int64_t first_frame = rows->recording->first.frame;
	uint32_t at_ip = list->frames[0], innermost = list->frames[1];
	struct cell trunk = trunk_cell(rows, list);

	rows->recording->next.stack++;
	INSERT(rows->stack_rows, int_cell_if(at_ip != NO_FRAME, first_frame + at_ip),
	       frames_cell(rows, list->frames + TWIG_START, trunk_start(list) - TWIG_START), trunk,
	       int_cell_if(innermost != at_ip, first_frame + innermost));
}

uint32_t stack_rows_get(struct stack_rows *rows, const struct frame_list *list)
{
	bool added;
	uint32_t number = numbering_get(&rows->stacks, list->whole, &added);

	if (added)
		store_stack(rows, list);
	return number;
}
