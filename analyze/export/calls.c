#include "analyze/export/calls.h"

#include "base/text.h"

typedef VECTOR(uint32_t) number_vector;

/* Names are numbered in their order, so that paths are hashed and compared as integers. */
struct naming {
	root_namer *name_root;
	enum name_identity identity;
	struct map ranks; /* from a struct call_name, whose texts are interned, to its number */
	uint32_t *of_frame, *of_root, *of_thread; /* the last two by origin */
};

static void naming_release(struct naming *naming)
{
	map_clear(&naming->ranks);
	free(naming->of_frame);
	free(naming->of_root);
	free(naming->of_thread);
}

static struct call_name root_name(const struct naming *naming, const struct origin *origin)
{
	return (struct call_name){ .text = naming->name_root ? naming->name_root(origin) : "" };
}

static struct call_name thread_name(const struct origin *origin)
{
	const char *text = origin->comm && *origin->comm ? origin->comm : "[unknown]";

	return (struct call_name){ .text = text, .kind = "thread" };
}

static struct call_name symbol_name(const struct naming *naming, const struct stored_symbol *symbol)
{
	struct call_name name = { .text = symbol->label };

	if (naming->identity == NAMES_BY_BINARY && symbol->binary) {
		name.kind = symbol->binary->kind;
		/* Each process has a JIT map of its own, but their functions belong together. */
		name.dso = text_equal(name.kind, "jit") ? NULL : symbol->binary->dso;
	}
	return name;
}

static uint32_t *rank_of(struct naming *naming, struct call_name name)
{
	return map_get(&naming->ranks, &name, sizeof(name), NULL);
}

static int compare_names(const void *left, const void *right)
{
	const struct call_name *a = left, *b = right;

	return strcmp(a->text, b->text) ?: strcmp(a->dso ?: "", b->dso ?: "");
}

static void rank_names(struct calls *calls, struct naming *naming, const struct profile *profile)
{
	vector_for_each(symbol, &profile->stacks->symbols)
		rank_of(naming, symbol_name(naming, symbol));
	vector_for_each(origin, &profile->origins) {
		rank_of(naming, root_name(naming, origin));
		rank_of(naming, thread_name(origin));
	}
	map_for_each(uint32_t, rank, &naming->ranks)
		vector_add(&calls->names, *(const struct call_name *)map_key(&naming->ranks, rank));
	vector_sort(&calls->names, compare_names);
	for (size_t i = 0; i < calls->names.len; i++)
		*rank_of(naming, calls->names.items[i]) = i;

	const struct stacks *stacks = profile->stacks;

	naming->of_frame = xcalloc(stacks->frames.len, sizeof(uint32_t));
	naming->of_root = xcalloc(profile->origins.len, sizeof(uint32_t));
	naming->of_thread = xcalloc(profile->origins.len, sizeof(uint32_t));
	for (size_t i = 0; i < stacks->frames.len; i++)
		naming->of_frame[i] =
			*rank_of(naming, symbol_name(naming, stacks->frames.items[i].symbol));
	for (size_t i = 0; i < profile->origins.len; i++) {
		naming->of_root[i] =
			*rank_of(naming, root_name(naming, &profile->origins.items[i]));
		naming->of_thread[i] = *rank_of(naming, thread_name(&profile->origins.items[i]));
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

struct calls calls_of(const struct profile *profile, root_namer *name_root,
		      enum name_identity identity)
{
	struct calls calls = { .storage = MAP_OF(struct call_path) };
	SCOPED(naming_release)
	struct naming naming = { .name_root = name_root,
				 .identity = identity,
				 .ranks = MAP_OF(uint32_t) };
	SCOPED(vector_release) number_vector names = { 0 };
	const uint32_t *links = profile->stacks->links.items;

	rank_names(&calls, &naming, profile);
	vector_for_each(tally, &profile->tallies) {
		const struct stored_stack *stack = stacks_find(profile->stacks, tally->stack_id);

		names.len = 0;
		if (name_root)
			vector_add(&names, naming.of_root[tally->origin]);
		vector_add(&names, naming.of_thread[tally->origin]);
		for (size_t depth = stack->depth; depth-- > 0;)
			vector_add(&names, naming.of_frame[links[stack->start + depth]]);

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
