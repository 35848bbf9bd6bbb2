#include "analyze/ingest/chains.h"

#include "analyze/ingest/unwinder.h"

enum { MAX_HELD_BYTES = 64 << 20 };

/* A sample that waits for its user frames. Its ids keep its place in time. */
struct held_sample {
	uint64_t cookie;
	struct raw_stack raw;
	struct sample_rows rows;
};

typedef VECTOR(struct held_sample) held_vector;

struct chains {
	struct recording *recording;
	struct unwinder *unwinder;
	struct sample_queue *queue;
	chain_vector whole; /* the chain being put together */
	struct map held_by_tid;
	size_t held_bytes;
};

struct chains *chains_new(struct recording *recording, struct code_map *code,
			  struct sample_queue *queue)
{
	struct chains *chains = NEW(struct chains);

	*chains = (struct chains){ recording, unwinder_new(code, &recording->diagnostics), queue,
				   .held_by_tid = MAP_OF(held_vector) };
	return chains;
}

static size_t size_of(const struct held_sample *held)
{
	return sizeof(*held) + held->raw.chain_len * sizeof(uint64_t) +
	       held->rows.len * sizeof(struct sample_row);
}

static void forget(struct chains *chains, held_vector *samples)
{
	vector_for_each(held, samples) {
		chains->held_bytes -= size_of(held);
		space_put(held->raw.space);
		free((void *)held->raw.chain);
		free(held->rows.items);
	}
	vector_release(samples);
}

void chains_free(struct chains *chains)
{
	if (!chains)
		return;
	map_for_each(held_vector, samples, &chains->held_by_tid)
		forget(chains, samples);
	map_clear(&chains->held_by_tid);
	vector_release(&chains->whole);
	unwinder_free(chains->unwinder);
	free(chains);
}

static void store_whole(struct chains *chains, struct raw_stack raw, struct sample_rows rows)
{
	raw.chain = chains->whole.items;
	raw.chain_len = chains->whole.len;
	sample_queue_add(chains->queue, &raw, rows);
}

static void append_entries(struct chains *chains, const void *entries, size_t count, bool swap)
{
	struct cursor chain = cursor_over(entries, count * sizeof(uint64_t), swap);

	while (cursor_left(&chain))
		vector_add(&chains->whole, cursor_u64(&chain, "a frame"));
}

/* The index of the first user frame, or 0. */
static size_t find_user_frames(const struct chains *chains)
{
	const uint64_t *chain = chains->whole.items;

	for (size_t i = 1; i < chains->whole.len; i++)
		if (chain[i - 1] == (uint64_t)PERF_CONTEXT_USER &&
		    chain[i] < (uint64_t)PERF_CONTEXT_MAX)
			return i;
	return 0;
}

static void append_unwound(struct chains *chains, const struct sample *sample,
			   const struct space *space, bool swap)
{
	if (swap)
		diagnose(
			&chains->recording->diagnostics, "stacks_not_unwound", AFFECTS_SYMBOLS, 1,
			"copied stacks in the other byte order are not unwound; load the file on a machine with the same byte order");
	else
		unwinder_append_chain(chains->unwinder, sample, space, &chains->whole);
}

/* On arm64, the kernel's chain lacks the caller of a function that has no frame record. */
static void insert_leaf_caller(struct chains *chains, const struct sample *sample,
			       const struct space *space, size_t leaf)
{
	chain_vector *whole = &chains->whole;
	uint64_t caller = unwinder_leaf_caller(chains->unwinder, sample, space, whole->items[leaf]);

	if (!caller)
		return;
	vector_add(whole, 0);
	memmove(whole->items + leaf + 1, whole->items + leaf,
		(whole->len - leaf - 1) * sizeof(caller));
	whole->items[leaf + 1] = caller;
}

/* The kernel does not say that it has stopped at its limit. */
static void mark_cut(struct chains *chains, size_t max_frames)
{
	size_t nr_frames = 0;

	vector_for_each(entry, &chains->whole)
		nr_frames += *entry < (uint64_t)PERF_CONTEXT_MAX;
	if (nr_frames == max_frames &&
	    chains->whole.items[chains->whole.len - 1] < (uint64_t)PERF_CONTEXT_MAX)
		vector_add(&chains->whole, CONTEXT_CUT);
}

static void release(struct chains *chains, held_vector *samples, uint64_t cookie,
		    const void *frames, size_t nr_frames, bool swap)
{
	vector_for_each(held, samples) {
		bool matches = frames && held->cookie == cookie;

		chains->whole.len = 0;
		append_entries(chains, held->raw.chain, held->raw.chain_len, false);
		if (matches) {
			vector_add(&chains->whole, (uint64_t)PERF_CONTEXT_USER);
			append_entries(chains, frames, nr_frames, swap);
		}
		diagnose(
			&chains->recording->diagnostics, "user_stacks_missing", AFFECTS_SYMBOLS,
			!matches,
			"these samples have kernel frames only: their threads did not return to user space in time");
		store_whole(chains, held->raw, held->rows);
	}
	forget(chains, samples);
}

static void hold(struct chains *chains, uint32_t tid, struct raw_stack raw, struct sample_rows rows)
{
	struct held_sample held = { chains->whole.items[chains->whole.len - 1], raw, rows };

	held.raw.chain_len = chains->whole.len - 2;
	held.raw.chain = xmemdup(chains->whole.items, held.raw.chain_len * sizeof(uint64_t));
	held.rows.items = xmemdup(rows.items, rows.len * sizeof(*rows.items));
	space_share(raw.space);
	if (chains->held_bytes > MAX_HELD_BYTES)
		chains_finish(chains);

	held_vector *samples = map_get_u64(&chains->held_by_tid, tid, NULL);

	vector_add(samples, held);
	chains->held_bytes += size_of(&held);
}

static bool ends_in_cookie(const struct raw_stack *raw, bool swap)
{
	struct cursor chain = cursor_over(raw->chain, raw->chain_len * sizeof(uint64_t), swap);

	cursor_array(&chain, (uint64_t)raw->chain_len - 2, sizeof(uint64_t), "earlier frames");
	return cursor_u64(&chain, "a marker") == CONTEXT_USER_DEFERRED;
}

void chains_add(struct chains *chains, const struct perf_event_attr *attr,
		const struct sample *sample, bool swap, struct raw_stack raw,
		struct sample_rows rows)
{
	bool is_deferred = ends_in_cookie(&raw, swap);
	size_t max_frames = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;

	if (!swap && !is_deferred && !sample->user_abi && raw.chain_len < max_frames) {
		sample_queue_add(chains->queue, &raw, rows);
		return;
	}
	chains->whole.len = 0;
	append_entries(chains, raw.chain, raw.chain_len, swap);
	if (is_deferred) {
		hold(chains, sample->tid, raw, rows);
		return;
	}

	size_t leaf = find_user_frames(chains);

	if (sample->user_abi && sample->user_stack && !leaf) {
		if (!raw.chain_len && raw.has_ip && raw.cpumode != PERF_RECORD_MISC_USER)
			vector_add(&chains->whole, raw.ip);
		append_unwound(chains, sample, raw.space, swap);
	} else {
		mark_cut(chains, max_frames);
		if (sample->user_abi && leaf && !swap)
			insert_leaf_caller(chains, sample, raw.space, leaf);
	}
	store_whole(chains, raw, rows);
}

void chains_add_deferred(struct chains *chains, uint32_t tid, struct cursor *body)
{
	uint64_t cookie = cursor_u64(body, "the cookie");
	uint64_t nr_frames = cursor_u64(body, "the call chain's length");
	const void *frames = cursor_array(body, nr_frames, sizeof(uint64_t), "the call chain");
	held_vector *samples = map_find_u64(&chains->held_by_tid, tid);

	if (samples && !cursor_failed(body))
		release(chains, samples, cookie, frames, nr_frames, body->swap);
}

void chains_finish(struct chains *chains)
{
	map_for_each(held_vector, samples, &chains->held_by_tid)
		release(chains, samples, 0, NULL, 0, false);
	map_clear(&chains->held_by_tid);
}
