#include "analyze/ingest/order.h"

#include <sys/param.h>

struct entry {
	uint64_t time;
	size_t place; /* in its round's bytes, of a struct record and then its body */
};

typedef VECTOR(struct entry) entry_vector;

struct round {
	byte_vector bytes;
	entry_vector entries;
	size_t released; /* entries that have left, once they are sorted */
	bool has_untimed;
};

struct order {
	record_handler *handle;
	void *context;
	struct round previous, current;
	entry_vector spare;
	uint64_t newest, newest_before_round;
};

struct order *order_new(record_handler *handle, void *context)
{
	struct order *order = NEW(struct order);

	order->handle = handle;
	order->context = context;
	return order;
}

void order_free(struct order *order)
{
	if (!order)
		return;
	vector_release(&order->previous.bytes);
	vector_release(&order->previous.entries);
	vector_release(&order->current.bytes);
	vector_release(&order->current.entries);
	vector_release(&order->spare);
	free(order);
}

void order_add(struct order *order, const struct record *record, uint64_t time)
{
	struct round *round = &order->current;
	size_t body_size = cursor_left(&record->body), size = sizeof(*record) + ALIGN8(body_size);

	vector_add(&round->entries, (struct entry){ time, round->bytes.len });
	vector_reserve(&round->bytes, size);

	struct record *copy = (void *)(round->bytes.items + round->bytes.len);

	*copy = *record;
	memcpy(copy + 1, record->body.next, body_size);
	round->bytes.len += size;
	round->has_untimed |= !time;
	order->newest = MAX(order->newest, time);
	if (round->bytes.len >= MAX_ROUND_BYTES)
		order_end_round(order);
}

static void time_the_untimed(struct round *round, uint64_t newest)
{
	uint64_t oldest_after = newest;

	for (size_t i = round->entries.len; i--;) {
		struct entry *entry = &round->entries.items[i];

		entry->time = entry->time ?: oldest_after;
		oldest_after = MIN(oldest_after, entry->time);
	}
}

static const struct entry *end_of_run(const struct entry *run, const struct entry *end)
{
	if (run < end)
		for (run++; run < end && run[-1].time <= run->time; run++)
			;
	return run;
}

/* Merges neighbouring runs in pairs. Returns whether one run is left. */
static bool merge_runs(const entry_vector *from, struct entry *to)
{
	const struct entry *left = from->items, *end = left + from->len;
	size_t nr_runs = 0;

	for (; left < end; nr_runs++) {
		const struct entry *left_end = end_of_run(left, end), *right = left_end;
		const struct entry *right_end = end_of_run(right, end);

		while (left < left_end && right < right_end) {
			bool takes_right = right->time < left->time;

			*to++ = *(takes_right ? right : left);
			right += takes_right;
			left += !takes_right;
		}
		to = mempcpy(to, left, (left_end - left) * sizeof(*to));
		to = mempcpy(to, right, (right_end - right) * sizeof(*to));
		left = right_end;
	}
	return nr_runs == 1;
}

/* Each ring is a sorted run already, so merging runs beats a general sort. It is also stable. */
static void sort_round(struct order *order, struct round *round)
{
	size_t count = round->entries.len;

	if (EXCHANGE(round->has_untimed, false))
		time_the_untimed(round, order->newest);
	for (bool is_sorted = count < 2; !is_sorted;) {
		order->spare.len = 0;
		vector_reserve(&order->spare, count);
		order->spare.len = count;
		is_sorted = merge_runs(&round->entries, order->spare.items);
		round->entries = EXCHANGE(order->spare, round->entries);
	}
}

static const struct entry *oldest_of(const struct round *round)
{
	return round->released < round->entries.len ? &round->entries.items[round->released] : NULL;
}

static void release_up_to(struct order *order, uint64_t time)
{
	for (;;) {
		const struct entry *older = oldest_of(&order->previous);
		const struct entry *newer = oldest_of(&order->current);
		bool takes_older = older && (!newer || older->time <= newer->time);
		struct round *round = takes_older ? &order->previous : &order->current;
		const struct entry *entry = takes_older ? older : newer;

		if (!entry || entry->time > time)
			return;

		struct record *record = (void *)(round->bytes.items + entry->place);

		cursor_reset(&record->body, record + 1, cursor_left(&record->body),
			     record->body.swap);
		round->released++;
		order->handle(order->context, record);
	}
}

void order_end_round(struct order *order)
{
	sort_round(order, &order->current);
	release_up_to(order, EXCHANGE(order->newest_before_round, order->newest));

	struct round *emptied = &order->previous;

	emptied->bytes.len = emptied->entries.len = emptied->released = 0;
	order->current = EXCHANGE(order->previous, order->current);
}

void order_settle(struct order *order, uint64_t time)
{
	struct round *round = &order->current;

	sort_round(order, round);
	release_up_to(order, time);
	if (!round->released)
		return;
	round->entries.len -= round->released;
	memmove(round->entries.items, round->entries.items + round->released,
		round->entries.len * sizeof(struct entry));
	round->released = 0;
}

void order_flush(struct order *order)
{
	order->newest_before_round = UINT64_MAX;
	order_end_round(order);
}
