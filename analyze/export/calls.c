#include "analyze/export/calls.h"

typedef VECTOR(uint32_t) number_vector;

struct naming {
	struct map ranks; /* from a name to its index in calls.names */
	number_vector of_frame, of_root, of_thread; /* the last two by origin */
};

static void naming_release(struct naming *naming)
{
	map_clear(&naming->ranks);
	vector_release(&naming->of_frame);
	vector_release(&naming->of_root);
	vector_release(&naming->of_thread);
}

static const char *name_thread(const struct origin *origin)
{
	return origin->comm && *origin->comm ? origin->comm : "[unknown]";
}

static void add_name(struct calls *calls, struct naming *naming, const char *name)
{
	bool added;

	map_get(&naming->ranks, name, strlen(name), &added);
	if (added)
		vector_add(&calls->names, name);
}

static uint32_t *rank_of(const struct naming *naming, const char *name)
{
	return map_find(&naming->ranks, name, strlen(name));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Numbers all names in their order, so that paths are hashed and compared as integers. */
static void rank_names(struct calls *calls, struct naming *naming, struct profile *profile,
		       root_namer *name_root)
{
	vector_for_each(symbol, &profile->stacks->symbols)
		add_name(calls, naming, symbol->label);
	vector_for_each(origin, &profile->origins) {
		add_name(calls, naming, name_thread(origin));
		if (name_root)
			add_name(calls, naming, name_root(origin));
	}
	vector_sort(&calls->names, compare_names);
	for (size_t i = 0; i < calls->names.len; i++)
		*rank_of(naming, calls->names.items[i]) = i;

	vector_for_each(frame, &profile->stacks->frames)
		vector_add(&naming->of_frame, *rank_of(naming, frame->symbol->label));
	vector_for_each(origin, &profile->origins) {
		vector_add(&naming->of_thread, *rank_of(naming, name_thread(origin)));
		if (name_root)
			vector_add(&naming->of_root, *rank_of(naming, name_root(origin)));
	}
}

static struct call_path *get_path(struct calls *calls, const number_vector *names)
{
	bool added;
	struct call_path *path =
		map_get(&calls->storage, names->items, names->len * sizeof(uint32_t), &added);

	if (added) {
		path->names = map_key(&calls->storage, path);
		path->depth = names->len;
		vector_add(&calls->paths, path);
	}
	return path;
}

size_t call_paths_shared(const struct call_path *a, const struct call_path *b)
{
	size_t shared = 0;

	while (shared < a->depth && shared < b->depth && a->names[shared] == b->names[shared])
		shared++;
	return shared;
}

static int compare_paths(const void *left, const void *right)
{
	const struct call_path *a = *(struct call_path *const *)left;
	const struct call_path *b = *(struct call_path *const *)right;
	size_t at = call_paths_shared(a, b);

	return at < a->depth && at < b->depth ? COMPARE(a->names[at], b->names[at]) :
						COMPARE(a->depth, b->depth);
}

struct calls calls_of(struct profile *profile, root_namer *name_root)
{
	struct calls calls = { .storage = MAP_OF(struct call_path) };
	SCOPED(naming_release) struct naming naming = { .ranks = MAP_OF(uint32_t) };
	SCOPED(vector_release) number_vector names = { 0 };
	const uint32_t *links = profile->stacks->links.items;

	rank_names(&calls, &naming, profile, name_root);
	vector_for_each(tally, &profile->tallies) {
		const struct stored_stack *stack = stacks_find(profile->stacks, tally->stack_id);

		names.len = 0;
		if (name_root)
			vector_add(&names, naming.of_root.items[tally->origin]);
		vector_add(&names, naming.of_thread.items[tally->origin]);
		for (size_t depth = stack->depth; depth-- > 0;)
			vector_add(&names, naming.of_frame.items[links[stack->start + depth]]);

		struct call_path *path = get_path(&calls, &names);

		weight_add(&path->weight, tally->weight);
		vector_add(&calls.path_of_tally, path);
	}
	vector_sort(&calls.paths, compare_paths);
	for (size_t i = 0; i < calls.paths.len; i++)
		calls.paths.items[i]->index = i;
	return calls;
}

void calls_release(struct calls *calls)
{
	vector_release(&calls->names);
	vector_release(&calls->paths);
	vector_release(&calls->path_of_tally);
	map_clear(&calls->storage);
}
