#include "analyze/ingest/sleep_notes.h"

#include <sys/param.h>

#define NO_NOTED_SLEEPS ((struct noted_sleeps){ .by_sample = MAP_OF(struct noted_sleep) })

void sleep_notes_init(struct sleep_notes *notes)
{
	notes->older = notes->newer = NO_NOTED_SLEEPS;
}

static void forget(struct noted_sleeps *sleeps)
{
	map_for_each(struct noted_sleep, sleep, &sleeps->by_sample)
		free(sleep->waker_chain);
	map_clear(&sleeps->by_sample);
}

void sleep_notes_release(struct sleep_notes *notes)
{
	forget(&notes->older);
	forget(&notes->newer);
}

static void keep(struct noted_sleeps *sleeps, const struct sleep_row *row, struct cursor chain)
{
	const uint64_t key[] = { row->tid, row->time_ns, row->period };
	struct noted_sleep *sleep = map_get(&sleeps->by_sample, key, sizeof(key), NULL);

	free(sleep->waker_chain);
	*sleep = (struct noted_sleep){ .row = *row };
	if (row->chain_len)
		sleep->waker_chain = xreallocarray(NULL, row->chain_len, sizeof(uint64_t));
	for (uint64_t i = 0; i < row->chain_len; i++)
		sleep->waker_chain[i] = cursor_u64(&chain, "a frame");
	/* The row's words are in our byte order by now, but a text has no order. */
	for (size_t i = 0; chain.swap && i < ARRAY_SIZE(row->waker_comm); i++)
		sleep->row.waker_comm[i] = bswap_64(row->waker_comm[i]);
	memcpy(sleep->waker_comm, sleep->row.waker_comm, sizeof(row->waker_comm));
	sleeps->latest_ns = MAX(sleeps->latest_ns, row->time_ns);
}

int sleep_notes_add(struct sleep_notes *notes, const struct note *note, struct error *cause)
{
	struct note_rows rows = note_rows(note);
	struct sleep_row row;

	while (note_next_row(&rows, &row, sizeof(row))) {
		const void *chain = cursor_array(&rows.rest, row.chain_len, sizeof(uint64_t),
						 "a waker's call chain");

		if (chain)
			keep(&notes->newer, &row,
			     cursor_over(chain, row.chain_len * sizeof(uint64_t), note->body.swap));
	}
	return cursor_check(&rows.rest, cause);
}

const struct noted_sleep *sleep_notes_find(struct sleep_notes *notes, const struct sample *sample)
{
	const uint64_t key[] = { sample->tid, sample->time, sample->period };

	if (sample->time > notes->older.latest_ns) {
		forget(&notes->older);
		notes->older = EXCHANGE(notes->newer, NO_NOTED_SLEEPS);
	}
	return map_find(&notes->older.by_sample, key, sizeof(key)) ?:
		       map_find(&notes->newer.by_sample, key, sizeof(key));
}
