#include "analyze/ingest/sleeps.h"

#include <sys/param.h>

#include "analyze/ingest/sleep_notes.h"
#include "analyze/store/embedded.h"

/* The columns of _sleep that do not tell of the waker. */
struct piece {
	int64_t sample_id, start_ns, count, max_ns;
};

typedef VECTOR(struct piece) piece_list;

struct waker {
	struct cell key, comm, stack_id;
};

struct summed_segment {
	int64_t id, first_sample_id, last_sample_id;
	bool is_stale;
};

struct sleeps {
	struct recording *recording;
	struct registry *cgroups;
	struct tasks *tasks;
	struct code_map *code;
	struct stack_table *stacks;
	struct inserter *rows, *bare_rows;
	struct sleep_notes notes;
	/*
	 * By tid, the pieces of sleeps that go on. They get their waker when the sleep ends. To
	 * bound memory and work, that reaches back only as far as the previous segment.
	 */
	struct map unfinished;
	struct summed_segment previous;
	int64_t last_id, last_classified_id; /* of samples */
};

struct sleeps *sleeps_new(struct recording *recording, struct registry *cgroups,
			  struct tasks *tasks, struct code_map *code, struct stack_table *stacks)
{
	struct sleeps *sleeps = NEW(struct sleeps);

	*sleeps = (struct sleeps){
		recording,
		cgroups,
		tasks,
		code,
		stacks,
		.rows = store_replacer(
			recording->store,
			"_sleep (sample_id, start_ns, count, max_ns, waker_key, waker_comm, waker_stack_id)"),
		.bare_rows = store_inserter(recording->store, "_sleep (sample_id, start_ns)"),
		.unfinished = MAP_OF(piece_list),
		.last_id = recording->first.sample - 1,
		.last_classified_id = recording->first.sample - 1,
	};
	sleep_notes_init(&sleeps->notes);
	return sleeps;
}

void sleeps_free(struct sleeps *sleeps)
{
	if (!sleeps)
		return;
	map_for_each(piece_list, pieces, &sleeps->unfinished)
		vector_release(pieces);
	map_clear(&sleeps->unfinished);
	sleep_notes_release(&sleeps->notes);
	free(sleeps);
}

int sleeps_add_note(struct sleeps *sleeps, const struct note *note, struct error *cause)
{
	return sleep_notes_add(&sleeps->notes, note, cause);
}

static struct cell waker_stack_of(struct sleeps *sleeps, const struct noted_sleep *sleep)
{
	const struct sleep_row *row = &sleep->row;
	struct raw_stack raw = { .cpumode = PERF_RECORD_MISC_KERNEL,
				 .chain = sleep->waker_chain,
				 .chain_len = row->chain_len,
				 .tid = row->waker_tid,
				 .time_ns = row->time_ns };

	if (!raw.chain_len)
		return null_cell();
	if (row->waker_tid)
		raw.space = code_map_space(sleeps->code,
					   tasks_get(sleeps->tasks, row->waker_pid, row->waker_tid),
					   row->time_ns);
	return stack_table_id(sleeps->stacks, &raw);
}

static struct waker waker_of(struct sleeps *sleeps, const struct noted_sleep *sleep)
{
	uint64_t cgroup_id = sleep->row.waker_cgroup_id;

	if (!cgroup_id)
		return (struct waker){ null_cell(), null_cell(), null_cell() };
	return (struct waker){ int_cell(registry_owner(sleeps->cgroups, cgroup_id, false)),
			       text_cell(sleep->waker_comm), waker_stack_of(sleeps, sleep) };
}

static void store_piece(struct sleeps *sleeps, const struct piece *piece, const struct waker *waker)
{
	INSERT(sleeps->rows, int_cell(piece->sample_id), int_cell(piece->start_ns),
	       int_cell(piece->count), int_cell(piece->max_ns), waker->key, waker->comm,
	       waker->stack_id);
}

static void join_pieces(struct sleeps *sleeps, const struct sleep_row *row,
			const struct piece *latest, const struct waker *waker)
{
	piece_list *pieces = map_get_u64(&sleeps->unfinished, row->tid, NULL);

	if (!(row->flags & SLEEP_CONTINUED))
		pieces->len = 0;
	if (row->flags & SLEEP_GOES_ON) {
		vector_add(pieces, *latest);
		return;
	}
	if (row->waker_cgroup_id)
		vector_for_each(piece, pieces) {
			store_piece(sleeps, piece, waker);
			sleeps->previous.is_stale |=
				piece->sample_id <= sleeps->previous.last_sample_id;
		}
	vector_release(pieces);
}

void sleeps_add(struct sleeps *sleeps, const struct sample *sample, const struct sample_row *row)
{
	bool has_time = row->time.type != SQLITE_NULL;
	const struct noted_sleep *sleep =
		has_time ? sleep_notes_find(&sleeps->notes, sample) : NULL;

	sleeps->last_id = row->id;
	if (!sleep) {
		INSERT(sleeps->bare_rows, int_cell(row->id),
		       int_cell_if(has_time, row->time.integer - row->period));
		return;
	}

	uint64_t span_ns = sample->time - MIN(sleep->row.start_ns, sample->time);
	struct piece piece = { row->id, row->time.integer - span_ns,
			       MIN(sleep->row.count, INT64_MAX),
			       MIN(sleep->row.max_ns, INT64_MAX) };
	struct waker waker = waker_of(sleeps, sleep);

	store_piece(sleeps, &piece, &waker);
	/* All threads outside the recorder's pid namespace have the tid 0. */
	if (sleep->row.tid && sleep->row.flags & (SLEEP_GOES_ON | SLEEP_CONTINUED))
		join_pieces(sleeps, &sleep->row, &piece, &waker);
}

void sleeps_classify(struct sleeps *sleeps)
{
	int64_t first_id = EXCHANGE(sleeps->last_classified_id, sleeps->last_id) + 1;

	if (first_id <= sleeps->last_id)
		store_run(sleeps->recording->store,
			  embedded_text("schema/store/classify_sleeps.sql"),
			  BINDINGS(BIND_INT(":first_sample_id", first_id),
				   BIND_INT(":last_sample_id", sleeps->last_id)));
}

static void sum_segment(struct sleeps *sleeps, const struct summed_segment *segment)
{
	store_run(sleeps->recording->store, embedded_text("schema/store/sum_sleeps.sql"),
		  BINDINGS(BIND_INT(":segment_id", segment->id),
			   BIND_INT(":first_sample_id", segment->first_sample_id),
			   BIND_INT(":last_sample_id", segment->last_sample_id)));
}

static void forget_pieces_before(struct sleeps *sleeps, int64_t sample_id)
{
	struct map kept = MAP_OF(piece_list);

	map_for_each(piece_list, pieces, &sleeps->unfinished) {
		const void *tid = map_key(&sleeps->unfinished, pieces);

		vector_for_each(piece, pieces) {
			if (piece->sample_id < sample_id)
				continue;

			piece_list *newer = map_get(&kept, tid, sizeof(uint64_t), NULL);

			vector_add(newer, *piece);
		}
		vector_release(pieces);
	}
	map_clear(&sleeps->unfinished);
	sleeps->unfinished = kept;
}

void sleeps_sum(struct sleeps *sleeps, const struct segment *segment)
{
	if (sleeps->previous.is_stale)
		sum_segment(sleeps, &sleeps->previous);
	sleeps->previous = (struct summed_segment){ segment->id, segment->first_sample_id,
						    sleeps->last_id, false };
	if (sleeps->last_id >= segment->first_sample_id)
		sum_segment(sleeps, &sleeps->previous);
	forget_pieces_before(sleeps, segment->first_sample_id);
}
