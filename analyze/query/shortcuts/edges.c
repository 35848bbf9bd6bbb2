/* The shortcut of edge_sums. Samples are taken in batches, so memory does not grow with them. */
#include "analyze/query/shortcuts/rows.h"
#include "analyze/query/shortcuts/shortcuts.h"
#include "analyze/query/stacks.h"

enum { BATCH_SIZE = 1 << 18 };

/* The keys of two maps. */
struct seen {
	int64_t recording_id, owner_key, stack_id;
};

struct row {
	const char *kind;
	int64_t recording_id, owner_key, id;
	const char *ending;
};

struct sums {
	struct weight own, on_stack;
};

/* What a stack says of all its samples. */
struct traits {
	int64_t symbol_id, outermost_binary_id;
	const char *ending;
	uint32_t leaf_depth;
	bool has_unnamed;
};

struct edges {
	sqlite3 *db;
	char *frames; /* the value of --frames, or NULL */
	sqlite3_stmt *stack_by_id, *insert;
	struct map batch; /* from what was seen to its weight */
	struct id_set stack_ids; /* of the batch */
	struct map rows; /* to their sums */
	struct map endings;
	VECTOR(const struct stored_binary *) counted; /* for the stack at hand */
	int status;
	struct error *err;
};

static void edges_release(struct edges *edges)
{
	free(edges->frames);
	sqlite3_finalize(edges->stack_by_id);
	sqlite3_finalize(edges->insert);
	map_clear(&edges->batch);
	id_set_release(&edges->stack_ids);
	map_clear(&edges->rows);
	map_clear(&edges->endings);
	vector_release(&edges->counted);
}

static struct sums *sums_of(struct edges *edges, const char *kind, const struct seen *seen,
			    int64_t id, const char *ending)
{
	struct row row = { kind, seen->recording_id, seen->owner_key, id, ending };

	return map_get(&edges->rows, &row, sizeof(row), NULL);
}

static bool is_same_file(const struct stored_binary *a, const struct stored_binary *b)
{
	return a && b ? a->dso == b->dso && a->build_id == b->build_id && a->runtime == b->runtime :
			a == b;
}

/* A sample counts once for a file, however many unnamed frames it has there. */
static void add_unnamed(struct edges *edges, const struct seen *seen,
			const struct stored_binary *binary, struct weight weight, bool is_leaf)
{
	vector_for_each(counted, &edges->counted)
		if (is_same_file(*counted, binary))
			return;
	vector_add(&edges->counted, binary);

	struct sums *sums = sums_of(edges, "unnamed", seen, binary ? binary->id : NO_ID, NULL);

	weight_add(&sums->on_stack, weight);
	if (is_leaf)
		weight_add(&sums->own, weight);
}

static bool is_shown(const struct edges *edges, const struct stored_frame *frame)
{
	return !edges->frames || frame_has_kind(frame, edges->frames);
}

static int find_traits(struct edges *edges, const struct stacks *stacks, int64_t stack_id,
		       struct traits *traits)
{
	const struct stored_stack *stack = stacks_find(stacks, stack_id);
	sqlite3_stmt *row = edges->stack_by_id;

	sqlite3_bind_int64(row, 1, stack_id);
	if (database_step(row, edges->err) < 0)
		return -1;
	traits->ending =
		column_text(row, 0) ? map_intern(&edges->endings, column_text(row, 0)) : NULL;
	traits->symbol_id = sqlite3_column_int64(row, 1);
	sqlite3_reset(row);
	for (uint32_t depth = stack_depth(stack); depth--;) {
		const struct stored_frame *frame = stacks_frame(stacks, stack, depth);

		if (frame->symbol->binary && traits->outermost_binary_id == NO_ID)
			traits->outermost_binary_id = frame->symbol->binary->id;
		if (!is_shown(edges, frame))
			continue;
		traits->has_unnamed |= !frame->symbol->name;
		if (edges->frames && !frame->inlined) {
			traits->symbol_id = frame->symbol->id;
			traits->leaf_depth = depth;
		}
	}
	return 0;
}

static void add_seen(struct edges *edges, const struct stacks *stacks, const struct traits *traits,
		     const struct seen *seen, struct weight weight)
{
	const struct stored_stack *stack = stacks_find(stacks, seen->stack_id);

	weight_add(&sums_of(edges, "symbol", seen, traits->symbol_id, NULL)->own, weight);
	if (seen->stack_id == NO_ID)
		return;
	weight_add(
		&sums_of(edges, "ending", seen, traits->outermost_binary_id, traits->ending)->own,
		weight);
	edges->counted.len = 0;
	for (uint32_t depth = 0; traits->has_unnamed && depth < stack_depth(stack); depth++) {
		const struct stored_frame *frame = stacks_frame(stacks, stack, depth);

		if (!frame->symbol->name && is_shown(edges, frame))
			add_unnamed(edges, seen, frame->symbol->binary, weight,
				    depth == traits->leaf_depth);
	}
}

static int store_batch(struct edges *edges)
{
	AUTO(stacks_free)
	struct stacks *stacks = stacks_read(edges->db, NULL, &edges->stack_ids, edges->err);

	if (!stacks)
		return -1;

	AUTO_FREE struct traits *traits = xcalloc(stacks->stacks.len, sizeof(*traits));

	for (uint64_t id = NO_ID; (id = id_set_next(&stacks->ids, id)) != NO_ID;)
		if (find_traits(edges, stacks, id, &traits[stacks_index(stacks, id)]) < 0)
			return -1;
	map_for_each(struct weight, weight, &edges->batch) {
		const struct seen *seen = map_key(&edges->batch, weight);

		add_seen(edges, stacks, &traits[stacks_index(stacks, seen->stack_id)], seen,
			 *weight);
	}
	map_for_each(struct sums, sums, &edges->rows) {
		const struct row *row = map_key(&edges->rows, sums);

		sqlite3_bind_text(edges->insert, 7, row->kind, -1, SQLITE_STATIC);
		sqlite3_bind_text(edges->insert, 8, row->ending, -1, SQLITE_STATIC);
		if (ROWS_INSERT(edges->insert, edges->err, row->recording_id, row->owner_key,
				row->id, sums->own.samples, sums->own.period,
				sums->on_stack.period) < 0)
			return -1;
	}
	map_clear(&edges->batch);
	map_clear(&edges->rows);
	return 0;
}

static void add_sample(void *taker, const int64_t *values)
{
	struct edges *edges = taker;
	struct seen seen = { values[SAMPLE_RECORDING], values[SAMPLE_OWNER], values[SAMPLE_STACK] };

	if (edges->status < 0)
		return;
	id_set_add(&edges->stack_ids, seen.stack_id);
	weight_add(map_get(&edges->batch, &seen, sizeof(seen), NULL), weight_of_sample(values));
	if (edges->batch.len == BATCH_SIZE)
		edges->status = store_batch(edges);
}

int fill_edge_sums(sqlite3 *db, struct error *err)
{
	SCOPED(edges_release)
	struct edges edges = {
		.db = db,
		.batch = MAP_OF(struct weight),
		.rows = MAP_OF(struct sums),
		.endings = MAP_OF(char),
		.err = err,
	};

	if (rows_frames_option(db, &edges.frames, err) < 0 ||
	    !(edges.stack_by_id = database_prepare(
		      db,
		      "SELECT ending, symbol_id FROM _stack LEFT JOIN _frame USING (frame_id) "
		      "WHERE stack_id = ?",
		      err)) ||
	    !(edges.insert = database_prepare(
		      db,
		      "INSERT INTO edge_sums VALUES (?7, ?1, ?2, nullif(?3, 0), ?4, ?5, ?6, ?8)",
		      err)) ||
	    rows_scan_samples(db, "NOT has_all_sums", add_sample, &edges, err) < 0 ||
	    edges.status < 0)
		return -1;
	return edges.batch.len ? store_batch(&edges) : 0;
}
