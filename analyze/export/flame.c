#include "analyze/export/flame.h"

#include <math.h>

#define MAX_CELLS 1500000
#define MIN_FRAMES 1000 /* pruning further would save few cells and leave little to see */

enum { NAME_ROOT, NAME_PRUNED };

/* A node of the whole tree. These are in preorder too, so a parent comes before its children. */
struct branch {
	uint32_t parent, depth;
	uint32_t name; /* index into calls.names */
	uint32_t node; /* where its samples go after pruning */
	double importance;
	bool is_kept, is_cut; /* is_cut: some of its children are not kept */
};

struct tree {
	const struct profile *profile;
	struct calls calls;
	VECTOR(struct branch) branches;
	VECTOR(uint32_t) branch_of_path;
};

static void tree_release(struct tree *tree)
{
	calls_release(&tree->calls);
	vector_release(&tree->branches);
	vector_release(&tree->branch_of_path);
}

/* Since the paths are sorted, each one branches off the one before it. */
static void grow(struct tree *tree)
{
	const struct call_path *previous = NULL;
	uint32_t tip = 0;

	vector_add(&tree->branches, (struct branch){ 0 });
	vector_for_each(path, &tree->calls.paths) {
		size_t depth = call_paths_shared(previous, path);

		while (tree->branches.items[tip].depth > depth)
			tip = tree->branches.items[tip].parent;
		for (; depth < call_path_depth(path); depth++) {
			vector_add(&tree->branches,
				   (struct branch){ .parent = tip,
						    .depth = depth + 1,
						    .name = call_path_name(path, depth) });
			tip = tree->branches.len - 1;
		}
		vector_add(&tree->branch_of_path, tip);
		previous = path;
	}
}

static struct branch *branch_of(struct tree *tree, const struct tally *tally)
{
	size_t path = tree->calls.path_of_tally[tally - tree->profile->tallies.items];

	return &tree->branches.items[tree->branch_of_path.items[path]];
}

static struct flame_cell cell_of(const struct tree *tree, const struct tally *tally)
{
	const struct origin *origin = &tree->profile->origins.items[tally->origin];
	int64_t key = origin->cgroup ? origin->cgroup->key : CGROUP_NONE;

	return (struct flame_cell){ .cgroup_key = origin->is_idle ? CGROUP_IDLE : key,
				    .event = origin->event,
				    .slice = tally->slice,
				    .weight = tally->weight };
}

static double *cgroup_total(struct map *totals, const struct flame_cell *cell)
{
	int64_t key[] = { cell->event, cell->cgroup_key };

	return map_get(totals, key, sizeof(key), NULL);
}

/*
 * A sample's importance is the geometric mean of its share of its event and its share of its
 * cgroup. By the first alone, a quiet cgroup would have no stacks left when someone picks it.
 */
static void weigh(struct tree *tree)
{
	SCOPED(map_clear) struct map totals = MAP_OF(double);
	AUTO_FREE double *event_totals = xcalloc(tree->profile->events.len, sizeof(double));

	vector_for_each(tally, &tree->profile->tallies) {
		struct flame_cell cell = cell_of(tree, tally);

		event_totals[cell.event] += cell.weight.period;
		*cgroup_total(&totals, &cell) += cell.weight.period;
	}
	vector_for_each(tally, &tree->profile->tallies) {
		struct flame_cell cell = cell_of(tree, tally);
		double whole = sqrt(event_totals[cell.event] * *cgroup_total(&totals, &cell));

		branch_of(tree, tally)->importance += whole ? cell.weight.period / whole : 0;
	}
	for (struct branch *at = tree->branches.items + tree->branches.len - 1; at->depth; at--)
		tree->branches.items[at->parent].importance += at->importance;
}

/* Among equals a parent comes first, so none is dropped while its child is kept. */
static int most_important_first(const void *left, const void *right)
{
	const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;

	return COMPARE(b->importance, a->importance) ?: COMPARE(a, b);
}

static void choose(struct tree *tree, size_t max_frames)
{
	SCOPED(vector_release) VECTOR(struct branch *) ranking = { 0 };

	vector_for_each(branch, &tree->branches) {
		branch->is_kept = true;
		branch->is_cut = false;
		vector_add(&ranking, branch);
	}
	if (ranking.len - 1 <= max_frames)
		return;
	vector_sort(&ranking, most_important_first);
	for (size_t i = max_frames + 1; i < ranking.len; i++) {
		ranking.items[i]->is_kept = false;
		tree->branches.items[ranking.items[i]->parent].is_cut = true;
	}
}

static void add_nodes(struct flame *flame, struct tree *tree)
{
	AUTO_FREE uint32_t *renamed = xcalloc(tree->calls.names.len, sizeof(uint32_t));

	vector_add(&flame->names, (struct call_name){ .text = "all", .kind = "root" });
	vector_add(&flame->names, (struct call_name){ .text = "[pruned]", .kind = "pruned" });
	vector_for_each(branch, &tree->branches) {
		const struct branch *parent = &tree->branches.items[branch->parent];

		if (!branch->is_kept) {
			/* A cut follows its parent directly. */
			branch->node = parent->node + parent->is_kept;
			flame->nr_pruned++;
			continue;
		}
		if (branch->depth && !renamed[branch->name]) {
			renamed[branch->name] = flame->names.len;
			vector_add(&flame->names, tree->calls.names.items[branch->name]);
		}
		branch->node = flame->nodes.len;
		vector_add(&flame->nodes,
			   (struct flame_node){ branch->depth, branch->depth ?
								       renamed[branch->name] :
								       NAME_ROOT });
		if (branch->is_cut)
			vector_add(&flame->nodes,
				   (struct flame_node){ branch->depth + 1, NAME_PRUNED });
	}
}

static int compare_cells(const void *left, const void *right)
{
	const struct flame_cell *a = left, *b = right;

	if (a->cgroup_key != b->cgroup_key)
		return COMPARE(a->cgroup_key, b->cgroup_key);
	if (a->event != b->event)
		return COMPARE(a->event, b->event);
	return COMPARE(a->slice, b->slice) ?: COMPARE(a->node, b->node);
}

static void add_cells(struct flame *flame, struct tree *tree)
{
	size_t distinct = 0;

	vector_for_each(tally, &tree->profile->tallies)
		vector_add(&flame->cells, cell_of(tree, tally))->node =
			branch_of(tree, tally)->node;
	vector_sort(&flame->cells, compare_cells);
	vector_for_each(cell, &flame->cells) {
		if (distinct && compare_cells(&flame->cells.items[distinct - 1], cell) == 0)
			weight_add(&flame->cells.items[distinct - 1].weight, cell->weight);
		else
			flame->cells.items[distinct++] = *cell;
	}
	flame->cells.len = distinct;
}

struct flame flame_of(const struct profile *profile, size_t max_frames)
{
	SCOPED(tree_release)
	struct tree tree = { .profile = profile,
			     .calls = calls_of(profile, NULL, NAMES_BY_BINARY) };

	grow(&tree);
	weigh(&tree);
	for (;;) {
		struct flame flame = { .nr_frames = tree.branches.len - 1 };

		choose(&tree, max_frames);
		add_nodes(&flame, &tree);
		add_cells(&flame, &tree);
		max_frames = (flame.nr_frames - flame.nr_pruned) / 4;
		if (flame.cells.len <= MAX_CELLS || max_frames < MIN_FRAMES)
			return flame;
		flame_release(&flame);
	}
}

void flame_release(struct flame *flame)
{
	vector_release(&flame->names);
	vector_release(&flame->nodes);
	vector_release(&flame->cells);
}
