/* The shortcuts that walk stacks. */
#include "analyze/query/shortcuts/rows.h"
#include "analyze/query/shortcuts/sampled.h"
#include "analyze/query/shortcuts/shortcuts.h"

#define ASKS_FOR_TREE "SELECT symbol IS NOT NULL OR coalesce(tree, 0) FROM filters"

static struct weight weight_of(const struct sampled *sampled, const struct stored_stack *stack)
{
	return sampled->weights[stack - sampled->stacks->stacks.items];
}

/* A key of sums. */
struct neighbour {
	int64_t is_caller, symbol_id;
};

static void add_neighbour(struct map *sums, const struct sampled *sampled,
			  const struct stored_stack *stack, bool is_caller, int64_t depth)
{
	struct neighbour key = { is_caller, NO_ID };

	if (depth >= 0 && depth < stack_depth(stack))
		key.symbol_id = sampled_symbol_id(sampled, sampled_function(sampled, stack, depth));
	weight_add(map_get(sums, &key, sizeof(key), NULL), weight_of(sampled, stack));
}

int fill_adjacent_functions(sqlite3 *db, struct error *err)
{
	SCOPED(sampled_release) struct sampled sampled = { 0 };
	SCOPED(map_clear) struct map sums = MAP_OF(struct weight);
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;

	if (sampled_read(&sampled, db, err) < 0 ||
	    !(insert = database_prepare(
		      db, "INSERT INTO adjacent_functions VALUES (?, nullif(?, 0), ?, ?)", err)))
		return -1;
	vector_for_each(stack, &sampled.stacks->stacks) {
		int64_t within = sampled_frames_within(&sampled, stack), innermost = 0;

		if (!within)
			continue;
		while (!sampled.is_wanted[stacks_link(sampled.stacks, stack, innermost)])
			innermost++;
		add_neighbour(&sums, &sampled, stack, true, within);
		add_neighbour(&sums, &sampled, stack, false, innermost - 1);
	}
	map_for_each(struct weight, sum, &sums) {
		const struct neighbour *key = map_key(&sums, sum);

		if (ROWS_INSERT(insert, err, key->is_caller, key->symbol_id, sum->samples,
				sum->period) < 0)
			return -1;
	}
	return 0;
}

struct function_total {
	struct weight total, own;
	const struct stored_stack *last_stack; /* so that recursion counts a sample once */
};

int fill_function_totals(sqlite3 *db, struct error *err)
{
	SCOPED(sampled_release) struct sampled sampled = { 0 };
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	int64_t asks_for_tree;

	if (database_number(db, ASKS_FOR_TREE, &asks_for_tree, err) < 0)
		return -1;
	if (asks_for_tree)
		return 0;
	if (sampled_read(&sampled, db, err) < 0 ||
	    !(insert = database_prepare(db, "INSERT INTO function_totals VALUES (?, ?, ?, ?, ?)",
					err)))
		return -1;

	AUTO_FREE struct function_total *sums = xcalloc(sampled.stacks->symbols.len, sizeof(*sums));

	vector_for_each(stack, &sampled.stacks->stacks) {
		for (uint32_t depth = 0; depth < stack_depth(stack); depth++) {
			struct function_total *sum =
				&sums[sampled_function(&sampled, stack, depth)];

			if (EXCHANGE(sum->last_stack, stack) != stack)
				weight_add(&sum->total, weight_of(&sampled, stack));
			if (!depth)
				weight_add(&sum->own, weight_of(&sampled, stack));
		}
	}
	for (size_t i = 0; i < sampled.stacks->symbols.len; i++)
		if (sums[i].last_stack &&
		    ROWS_INSERT(insert, err, sampled_symbol_id(&sampled, i), sums[i].total.samples,
				sums[i].total.period, sums[i].own.samples, sums[i].own.period) < 0)
			return -1;
	return 0;
}

/* A stack on its way down the tree. */
struct walker {
	const struct stored_stack *stack;
	uint32_t frames_left;
	uint32_t node_id; /* 0 above the top */
	struct node *next;
};

struct node_key {
	uint32_t parent_id, function;
};

struct node {
	struct weight total, own;
	uint32_t id; /* 0 if it is too light to be shown */
};

struct call_tree {
	struct sampled sampled;
	VECTOR(struct walker) walkers;
	double least_period;
	uint32_t nr_nodes;
	sqlite3_stmt *insert;
};

static void call_tree_release(struct call_tree *tree)
{
	sampled_release(&tree->sampled);
	vector_release(&tree->walkers);
	sqlite3_finalize(tree->insert);
}

/* Makes one level of the tree. Walkers that end in it, or come to a light node, drop out. */
static int descend(struct call_tree *tree, struct error *err)
{
	SCOPED(map_clear) struct map nodes = MAP_OF(struct node);
	size_t kept = 0;

	vector_for_each(walker, &tree->walkers) {
		struct weight weight = weight_of(&tree->sampled, walker->stack);
		struct node_key key = { walker->node_id,
					sampled_function(&tree->sampled, walker->stack,
							 --walker->frames_left) };

		walker->next = map_get(&nodes, &key, sizeof(key), NULL);
		weight_add(&walker->next->total, weight);
		if (!walker->frames_left)
			weight_add(&walker->next->own, weight);
	}
	map_for_each(struct node, node, &nodes) {
		const struct node_key *key = map_key(&nodes, node);

		if ((double)node->total.period < tree->least_period)
			continue;
		node->id = ++tree->nr_nodes;
		if (ROWS_INSERT(tree->insert, err, node->id, key->parent_id,
				sampled_symbol_id(&tree->sampled, key->function),
				node->total.samples, node->total.period, node->own.samples,
				node->own.period) < 0)
			return -1;
	}
	vector_for_each(walker, &tree->walkers) {
		walker->node_id = walker->next->id;
		if (walker->node_id && walker->frames_left)
			tree->walkers.items[kept++] = *walker;
	}
	tree->walkers.len = kept;
	return 0;
}

int fill_call_nodes(sqlite3 *db, struct error *err)
{
	SCOPED(call_tree_release) struct call_tree tree = { 0 };
	AUTO(sqlite3_finalize) sqlite3_stmt *least = NULL;
	struct weight total = { 0 };
	int64_t asks_for_tree;

	if (database_number(db, ASKS_FOR_TREE, &asks_for_tree, err) < 0)
		return -1;
	if (!asks_for_tree)
		return 0;
	if (sampled_read(&tree.sampled, db, err) < 0 ||
	    !(tree.insert = database_prepare(
		      db, "INSERT INTO call_nodes VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?)", err)) ||
	    !(least = database_prepare(
		      db, "SELECT max(coalesce(min_percent, 1), 0.01) FROM filters", err)) ||
	    database_step(least, err) < 0)
		return -1;
	vector_for_each(stack, &tree.sampled.stacks->stacks) {
		uint32_t frames = tree.sampled.wanted ?
					  sampled_frames_within(&tree.sampled, stack) :
					  stack_depth(stack);

		if (!frames)
			continue;
		vector_add(&tree.walkers, (struct walker){ .stack = stack, .frames_left = frames });
		weight_add(&total, weight_of(&tree.sampled, stack));
	}
	tree.least_period = (double)total.period * sqlite3_column_double(least, 0) / 100;
	while (tree.walkers.len)
		if (descend(&tree, err) < 0)
			return -1;
	return 0;
}

int fill_framed_stacks(sqlite3 *db, struct error *err)
{
	SCOPED(id_set_release) struct id_set ids = { 0 };
	AUTO(stacks_free) struct stacks *stacks = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	AUTO_FREE char *kind = NULL;

	if (rows_frames_option(db, &kind, err) < 0)
		return -1;
	if (!kind)
		return 0;
	if (rows_scan_ids(
		    db, "stack_id",
		    "sample_ranges CROSS JOIN _sample ON sample_id BETWEEN first_id AND last_id",
		    &ids, err) < 0 ||
	    !(stacks = stacks_read(db, NULL, &ids, err)) ||
	    !(insert = database_prepare(db, "INSERT INTO framed_stacks VALUES (?, ?, ?)", err)))
		return -1;
	for (uint64_t id = NO_ID; (id = id_set_next(&stacks->ids, id)) != NO_ID;) {
		const struct stored_stack *stack = stacks_find(stacks, id);

		for (uint32_t depth = 0; depth < stack_depth(stack); depth++) {
			const struct stored_frame *frame = stacks_frame(stacks, stack, depth);

			if (frame->inlined || !frame_has_kind(frame, kind))
				continue;
			if (ROWS_INSERT(insert, err, id, depth, frame->symbol->id) < 0)
				return -1;
			break;
		}
	}
	return 0;
}
