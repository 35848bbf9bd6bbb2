#include "analyze/export/calls.h"

#include "base/text.h"

/* Names are numbered in their order, so that paths are hashed and compared as integers. */
struct naming {
	root_namer *name_root;
	enum name_identity identity;
	struct map ranks; /* from a struct call_name, whose texts are interned, to its number */
};

static void naming_release(struct naming *naming)
{
	map_clear(&naming->ranks);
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

	if (naming->identity == NAMES_BY_BINARY) {
		name.kind = symbol->kind;
		/* Each process has a JIT map of its own, but their functions belong together. */
		if (symbol->binary && !text_equal(name.kind, "jit"))
			name.dso = symbol->binary->dso;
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
}

static struct shapes find_shapes(struct naming *naming, const struct stacks *stacks)
{
	AUTO_FREE uint32_t *of_frame = xcalloc(stacks->frames.len, sizeof(uint32_t));

	for (size_t i = 0; i < stacks->frames.len; i++)
		of_frame[i] = *rank_of(naming, symbol_name(naming, stacks->frames.items[i].symbol));
	return shapes_of(stacks, of_frame);
}

static struct call_head head_of(struct naming *naming, const struct origin *origin)
{
	struct call_head head = { 0 };

	if (naming->name_root)
		head.names[head.depth++] = *rank_of(naming, root_name(naming, origin));
	head.names[head.depth++] = *rank_of(naming, thread_name(origin));
	return head;
}

static int compare_heads(const void *left, const void *right)
{
	const struct call_head *a = left, *b = right;

	return COMPARE(a->names[0], b->names[0]) ?: COMPARE(a->names[1], b->names[1]);
}

/* Returns each origin's index in calls.heads. Of equal heads, it is always the same one. */
static uint32_t *find_heads(struct calls *calls, struct naming *naming,
			    const struct profile *profile)
{
	uint32_t *of_origin = xcalloc(profile->origins.len, sizeof(uint32_t));

	vector_for_each(origin, &profile->origins)
		vector_add(&calls->heads, head_of(naming, origin));
	vector_sort(&calls->heads, compare_heads);
	for (size_t i = 0; i < calls->heads.len; i++) {
		struct call_head head = head_of(naming, &profile->origins.items[i]);
		const struct call_head *found = bsearch(&head, calls->heads.items, calls->heads.len,
							sizeof(head), compare_heads);

		of_origin[i] = found - calls->heads.items;
	}
	return of_origin;
}

enum sort_key { HEAD, SHAPE };

struct placed_tally {
	uint32_t keys[2], tally;
};

/* A counting sort, and so a stable one. Replaces `items`. */
static void sort_by(struct placed_tally **items, size_t count, enum sort_key key, size_t nr_keys)
{
	AUTO_FREE struct placed_tally *from = EXCHANGE(*items, xcalloc(count, sizeof(*from)));
	AUTO_FREE uint32_t *starts = xcalloc(nr_keys + 1, sizeof(*starts));

	for (size_t i = 0; i < count; i++)
		starts[from[i].keys[key] + 1]++;
	for (size_t i = 1; i < nr_keys; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		(*items)[starts[from[i].keys[key]]++] = from[i];
}

static void add_paths(struct calls *calls, const struct profile *profile,
		      const uint32_t *head_of_origin)
{
	const struct stacks *stacks = profile->stacks;
	size_t count = profile->tallies.len;
	AUTO_FREE struct placed_tally *placed = xcalloc(count, sizeof(*placed));

	for (size_t i = 0; i < count; i++) {
		const struct tally *tally = &profile->tallies.items[i];

		placed[i].keys[HEAD] = head_of_origin[tally->origin];
		placed[i].keys[SHAPE] =
			calls->shapes.of_stack[stacks_index(stacks, tally->stack_id)];
		placed[i].tally = i;
	}
	sort_by(&placed, count, SHAPE, calls->shapes.all.len);
	sort_by(&placed, count, HEAD, calls->heads.len);
	for (size_t i = 0; i < count; i++) {
		const uint32_t *keys = placed[i].keys;

		if (!i || memcmp(keys, placed[i - 1].keys, sizeof(placed->keys)) != 0)
			vector_add(&calls->paths,
				   (struct call_path){
					   .head = &calls->heads.items[keys[HEAD]],
					   .shape = &calls->shapes.all.items[keys[SHAPE]] });
		calls->path_of_tally[placed[i].tally] = calls->paths.len - 1;
	}
	for (size_t i = 0; i < count; i++)
		weight_add(&calls->paths.items[calls->path_of_tally[i]].weight,
			   profile->tallies.items[i].weight);
}

struct calls calls_of(struct profile *profile, root_namer *name_root, enum name_identity identity)
{
	struct calls calls = { .path_of_tally = xcalloc(profile->tallies.len, sizeof(uint32_t)) };
	SCOPED(naming_release)
	struct naming naming = { .name_root = name_root,
				 .identity = identity,
				 .ranks = MAP_OF(uint32_t) };

	rank_names(&calls, &naming, profile);
	calls.shapes = find_shapes(&naming, profile->stacks);
	stacks_forget_links(profile->stacks);

	AUTO_FREE uint32_t *head_of_origin = find_heads(&calls, &naming, profile);

	add_paths(&calls, profile, head_of_origin);
	return calls;
}

void calls_forget_paths(struct calls *calls)
{
	vector_release(&calls->paths);
	vector_release(&calls->heads);
	shapes_release(&calls->shapes);
	calls->shapes = (struct shapes){ 0 };
}

void calls_release(struct calls *calls)
{
	calls_forget_paths(calls);
	vector_release(&calls->names);
	free(calls->path_of_tally);
}

size_t call_paths_shared(const struct call_path *before, const struct call_path *path)
{
	if (!before)
		return 0;
	if (before->head != path->head)
		return before->head->names[0] == path->head->names[0];
	return path->head->depth + shapes_shared(before->shape, path->shape);
}
