#include "analyze/export/flame.h"

#include <math.h>

#define MAX_CELLS 1000000 /* more would make a browser slow */
#define SPARED_SHARE 0.001 /* of its event, from which a cgroup's heaviest stacks are spared */
#define SPARED_STACKS 8
#define SPARED 1e6f /* an importance that no sum of shares reaches */

enum { NAME_ROOT, NAME_PRUNED };
enum { NODE_ROOT, NODE_PRUNED_AT_ROOT };

/* A node of the whole tree. These are in preorder too, so a parent comes before its children. */
struct branch {
	uint32_t parent;
	union {
		uint32_t name; /* index into calls.names */
		uint32_t node; /* after add_nodes(): where its samples go */
	};
	float importance;
	uint32_t depth : 30;
	bool is_kept : 1, is_cut : 1; /* is_cut: some of its children are not kept */
};

struct tree {
	struct calls calls;
	VECTOR(struct branch) branches;
};

static void tree_release(struct tree *tree)
{
	calls_release(&tree->calls);
	vector_release(&tree->branches);
}

/* Since the paths are sorted, each one branches off the one before it. Returns where each ends. */
static uint32_t *grow(struct tree *tree)
{
	uint32_t *ends = xcalloc(tree->calls.paths.len, sizeof(*ends)), tip = 0;
	const struct call_path *previous = NULL;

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
		ends[path - tree->calls.paths.items] = tip;
		previous = path;
	}
	return ends;
}

static uint32_t *groups_of_origins(struct flame *flame, const struct profile *profile)
{
	uint32_t *groups = xcalloc(profile->origins.len, sizeof(*groups));
	SCOPED(map_clear) struct map numbers = MAP_OF(uint32_t);

	for (size_t i = 0; i < profile->origins.len; i++) {
		const struct origin *origin = &profile->origins.items[i];
		struct flame_group group = { origin->owner, origin->event };
		bool added;
		uint32_t *number = map_get(&numbers, &group, sizeof(group), &added);

		if (added)
			*number = vector_add(&flame->groups, group) - flame->groups.items;
		groups[i] = *number;
	}
	return groups;
}

/* Until the tree is pruned, a cell's node is a branch. */
static void make_cells(struct flame *flame, struct tree *tree, struct profile *profile)
{
	AUTO_FREE uint32_t *ends = grow(tree);
	AUTO_FREE uint32_t *groups = groups_of_origins(flame, profile);

	calls_forget_paths(&tree->calls);
	for (size_t i = 0; i < profile->tallies.len; i++) {
		const struct tally *tally = &profile->tallies.items[i];

		vector_add(&flame->cells, (struct flame_cell){
						  .group = groups[tally->origin],
						  .run = tally->run,
						  .node = ends[tree->calls.path_of_tally[i]],
						  .weight = tally->weight,
					  });
	}
	vector_release(&profile->tallies);
}

static int by_group_and_node(const void *left, const void *right)
{
	const struct flame_cell *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->node, b->node);
}

/* The cells of one stack follow each other. Returns their end, and adds up their periods. */
static struct flame_cell *end_of_stack(struct flame_cell *cell, const struct flame_cell *end,
				       double *period)
{
	const struct flame_cell *first = cell;

	for (*period = 0; cell < end && cell->node == first->node; cell++)
		*period += cell->weight.period;
	return cell;
}

/* The cells are those of one group, in the order of their nodes. */
static void spare_heaviest(struct flame_cell *cells, struct flame_cell *end)
{
	struct {
		struct flame_cell *first, *end;
		double period;
	} heaviest[SPARED_STACKS] = { 0 }, stack = { .end = cells };

	while ((stack.first = stack.end) < end) {
		size_t lightest = 0;

		stack.end = end_of_stack(stack.first, end, &stack.period);
		for (size_t i = 1; i < SPARED_STACKS; i++)
			if (heaviest[i].period < heaviest[lightest].period)
				lightest = i;
		if (stack.period > heaviest[lightest].period)
			heaviest[lightest] = stack;
	}
	for (size_t i = 0; i < SPARED_STACKS; i++)
		for (struct flame_cell *cell = heaviest[i].first; cell != heaviest[i].end; cell++)
			cell->importance = SPARED;
}

/*
 * A sample's importance is the geometric mean of its share of its event and its share of its
 * cgroup. By the first alone, a quiet cgroup would have no stacks left when someone picks it.
 */
static void weigh_cells(struct flame *flame, size_t nr_events, bool spares)
{
	AUTO_FREE double *event_totals = xcalloc(nr_events, sizeof(double));
	AUTO_FREE double *group_totals = xcalloc(flame->groups.len, sizeof(double));

	vector_for_each(cell, &flame->cells) {
		event_totals[flame->groups.items[cell->group].event] += cell->weight.period;
		group_totals[cell->group] += cell->weight.period;
	}
	vector_sort(&flame->cells, by_group_and_node);
	for (size_t first = 0, end = 0; first < flame->cells.len; first = end) {
		struct flame_cell *cells = flame->cells.items;
		uint32_t group = cells[first].group;
		double event_total = event_totals[flame->groups.items[group].event];
		double whole = sqrt(event_total * group_totals[group]);

		for (; end < flame->cells.len && cells[end].group == group; end++)
			cells[end].importance = whole ? cells[end].weight.period / whole : 0;
		if (spares && group_totals[group] >= SPARED_SHARE * event_total)
			spare_heaviest(cells + first, cells + end);
	}
}

static void weigh_branches(struct tree *tree, const struct flame *flame)
{
	vector_for_each(cell, &flame->cells)
		tree->branches.items[cell->node].importance += cell->importance;
	for (struct branch *at = tree->branches.items + tree->branches.len - 1; at->depth; at--)
		tree->branches.items[at->parent].importance += at->importance;
}

/* Which of some importances to keep: all above `least`, and the first `nr_ties` that equal it. */
struct cutoff {
	float least;
	size_t nr_ties;
};

/* Floats that are not negative are in the order of their bits, so it finds those one by one. */
static struct cutoff cutoff_of(const float *first, size_t stride, size_t count, size_t most)
{
	union {
		uint32_t bits;
		float value;
	} least = { 0 }, tried;
	size_t above = 0;

	if (count <= most)
		return (struct cutoff){ -1, 0 };
	for (uint32_t bit = 1U << 30; bit; bit >>= 1) {
		size_t reached = 0;

		tried.bits = least.bits | bit;
		for (size_t i = 0; i < count; i++)
			reached +=
				*(const float *)((const char *)first + i * stride) >= tried.value;
		if (reached > most)
			least = tried;
		else
			above = reached;
	}
	return (struct cutoff){ least.value, most - above };
}

static bool passes(struct cutoff *cutoff, float importance)
{
	if (importance != cutoff->least || !cutoff->nr_ties)
		return importance > cutoff->least;
	cutoff->nr_ties--;
	return true;
}

/* Among equals a parent comes first, so none is dropped while its child is kept. */
static void choose_branches(struct tree *tree, size_t max_frames)
{
	struct branch *branches = tree->branches.items;
	struct cutoff cutoff = cutoff_of(&branches->importance, sizeof(*branches),
					 tree->branches.len, max_frames + (max_frames < SIZE_MAX));

	vector_for_each(branch, &tree->branches) {
		branch->is_kept = passes(&cutoff, branch->importance);
		branches[branch->parent].is_cut |= !branch->is_kept;
	}
	branches->is_cut = true; /* for NODE_PRUNED_AT_ROOT */
}

static void add_nodes(struct flame *flame, struct tree *tree)
{
	AUTO_FREE uint32_t *renamed = xcalloc(tree->calls.names.len, sizeof(uint32_t));

	vector_add(&flame->names, (struct call_name){ .text = "all", .kind = "root" });
	vector_add(&flame->names, (struct call_name){ .text = "[pruned]", .kind = "pruned" });
	vector_for_each(branch, &tree->branches) {
		const struct branch *parent = &tree->branches.items[branch->parent];
		struct flame_node node = { branch->depth, NAME_ROOT };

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
		if (branch->depth)
			node.name = renamed[branch->name];
		branch->node = flame->nodes.len;
		vector_add(&flame->nodes, node);
		if (branch->is_cut)
			vector_add(&flame->nodes,
				   (struct flame_node){ node.depth + 1, NAME_PRUNED });
	}
	vector_for_each(cell, &flame->cells)
		cell->node = tree->branches.items[cell->node].node;
}

static int compare_cells(const void *left, const void *right)
{
	const struct flame_cell *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->run, b->run) ?: COMPARE(a->node, b->node);
}

static void merge_cells(struct flame *flame)
{
	struct flame_cell *last = NULL;

	vector_sort(&flame->cells, compare_cells);
	vector_for_each(cell, &flame->cells) {
		if (last && compare_cells(last, cell) == 0) {
			weight_add(&last->weight, cell->weight);
			last->importance += cell->importance;
		} else {
			last = last ? last + 1 : flame->cells.items;
			*last = *cell;
		}
	}
	flame->cells.len = last ? last + 1 - flame->cells.items : 0;
}

static void prune_cells(struct flame *flame)
{
	struct cutoff cutoff = cutoff_of(&flame->cells.items->importance, sizeof(struct flame_cell),
					 flame->cells.len, MAX_CELLS);

	vector_for_each(cell, &flame->cells) {
		if (passes(&cutoff, cell->importance))
			continue;
		cell->node = NODE_PRUNED_AT_ROOT;
		flame->nr_pruned_cells++;
	}
	merge_cells(flame);
}

struct flame flame_of(struct profile *profile, size_t max_frames)
{
	struct tree tree = { .calls = calls_of(profile, NULL, NAMES_BY_BINARY) };
	struct flame flame = { 0 };

	make_cells(&flame, &tree, profile);
	flame.nr_frames = tree.branches.len - 1;
	/* Where --limit leaves too little room for that, sparing would only cut at random. */
	weigh_cells(&flame, profile->reader.events.len, max_frames >= DEFAULT_FLAME_FRAMES);
	weigh_branches(&tree, &flame);
	choose_branches(&tree, max_frames);
	add_nodes(&flame, &tree);
	tree_release(&tree);
	merge_cells(&flame);
	if (flame.cells.len > MAX_CELLS)
		prune_cells(&flame);
	return flame;
}

void flame_release(struct flame *flame)
{
	vector_release(&flame->names);
	vector_release(&flame->nodes);
	vector_release(&flame->groups);
	vector_release(&flame->cells);
}
