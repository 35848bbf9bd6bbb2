#include "analyze/ingest/slices.h"

/* A leaf has at least this many samples, and this many for each of its sums. */
enum { LEAF_SAMPLES = 2048, SAMPLES_PER_SUM = 8 };

/* The level above the largest slices is the segment itself. */
enum { FAN_OUT = 4, NR_LEVELS = 7, TOP_LEVEL = NR_LEVELS - 1 };

struct slice {
	int64_t parent_id; /* or 0 */
	bool is_leaf;
	struct extent extent;
	int64_t first_sample_id, last_sample_id;
};

/* The slice that is being gathered at one level. */
struct level {
	sum_vector sums; /* by group */
	VECTOR(uint32_t) groups; /* those that have a sum */
	struct extent extent;
	int64_t nr_samples;
	size_t nr_children;
	int64_t child_ids[FAN_OUT];
};

struct slices {
	struct recording *recording;
	struct segment *segment;
	const group_vector *groups;
	struct level levels[NR_LEVELS];
	VECTOR(struct slice) done; /* by id less one */
};

struct slices *slices_new(struct recording *recording, struct segment *segment,
			  const group_vector *groups)
{
	struct slices *slices = NEW(struct slices);

	slices->recording = recording;
	slices->segment = segment;
	slices->groups = groups;
	return slices;
}

void slices_free(struct slices *slices)
{
	if (!slices)
		return;
	for (size_t i = 0; i < NR_LEVELS; i++) {
		vector_release(&slices->levels[i].sums);
		vector_release(&slices->levels[i].groups);
	}
	vector_release(&slices->done);
	free(slices);
}

static void add_to_level(struct level *level, uint32_t group, struct sum more)
{
	struct sum *sum = sum_at(&level->sums, group);

	if (!sum->samples)
		vector_add(&level->groups, group);
	sum_add(sum, more);
	level->nr_samples += more.samples;
}

void slices_add(struct slices *slices, uint32_t group, struct cell time, int64_t period)
{
	add_to_level(&slices->levels[0], group, (struct sum){ 1, period });
	extent_add_sample(&slices->levels[0].extent, time);
	extent_add_sample(&slices->segment->extent, time);
}

/* Empties a level, into the one above if there is one. */
static void pass_up(struct level *level, struct level *above)
{
	vector_for_each(group, &level->groups) {
		struct sum sum = EXCHANGE(level->sums.items[*group], (struct sum){ 0 });

		if (above)
			add_to_level(above, *group, sum);
	}
	if (above)
		extent_add(&above->extent, &level->extent);
	level->groups.len = level->nr_children = level->nr_samples = 0;
	level->extent = (struct extent){ 0 };
}

static int64_t end_slice(struct slices *slices, struct level *level, int64_t next_id)
{
	struct inserter *rows = store_inserter(
		slices->recording->store,
		"_slice_sum (segment_id, slice_id, position, event_key, owner_key, sample_count, period_sum)");
	int64_t id = slices->done.len + 1;

	vector_add(&slices->done, (struct slice){ 0, level == slices->levels, level->extent,
						  next_id - level->nr_samples, next_id - 1 });
	for (size_t i = 0; i < level->nr_children; i++)
		slices->done.items[level->child_ids[i] - 1].parent_id = id;
	vector_for_each(number, &level->groups) {
		const struct sample_group *group = &slices->groups->items[*number];
		struct sum sum = level->sums.items[*number];

		INSERT(rows, int_cell(slices->segment->id), int_cell(id),
		       int_cell(number - level->groups.items), int_cell(group->event_key),
		       int_cell(group->owner_key), int_cell(sum.samples), int_cell(sum.period));
	}
	pass_up(level, level + 1);
	return id;
}

static void end_leaf(struct slices *slices, int64_t next_id)
{
	for (size_t i = 0; i < TOP_LEVEL; i++) {
		struct level *above = &slices->levels[i + 1];
		int64_t id = end_slice(slices, &slices->levels[i], next_id);

		if (i + 1 == TOP_LEVEL)
			return;
		above->child_ids[above->nr_children++] = id;
		if (above->nr_children < FAN_OUT)
			return;
	}
}

void slices_may_cut(struct slices *slices, int64_t next_id)
{
	const struct level *leaf = &slices->levels[0];

	if (leaf->nr_samples >= LEAF_SAMPLES &&
	    (size_t)leaf->nr_samples >= leaf->groups.len * SAMPLES_PER_SUM)
		end_leaf(slices, next_id);
}

static void store_owner_sums(struct slices *slices, const struct level *top)
{
	struct inserter *rows = store_inserter(
		slices->recording->store,
		"_owner_sum (segment_id, position, event_key, owner_key, sample_count, period_sum)");

	vector_for_each(number, &top->groups) {
		const struct sample_group *group = &slices->groups->items[*number];
		struct sum sum = top->sums.items[*number];

		INSERT(rows, int_cell(slices->segment->id), int_cell(number - top->groups.items),
		       int_cell(group->event_key), int_cell(group->owner_key),
		       int_cell(sum.samples), int_cell(sum.period));
	}
}

void slices_store(struct slices *slices)
{
	struct level *top = &slices->levels[TOP_LEVEL];
	struct inserter *rows =
		store_inserter(slices->recording->store,
			       "_slice (segment_id, slice_id, parent_id, is_leaf, start_ns, "
			       "end_ns, has_untimed, first_sample_id, last_sample_id)");

	if (slices->levels[0].nr_samples)
		end_leaf(slices, slices->recording->next.sample);
	for (struct level *level = slices->levels; level < top; level++)
		pass_up(level, top);
	store_owner_sums(slices, top);
	pass_up(top, NULL);
	vector_for_each(slice, &slices->done) {
		const struct extent *extent = &slice->extent;

		INSERT(rows, int_cell(slices->segment->id),
		       int_cell(slice - slices->done.items + 1), key_cell(slice->parent_id),
		       int_cell(slice->is_leaf), int_cell_if(extent->has_times, extent->start_ns),
		       int_cell_if(extent->has_times, extent->end_ns),
		       int_cell(extent->has_untimed), int_cell(slice->first_sample_id),
		       int_cell(slice->last_sample_id));
	}
	slices->done.len = 0;
}
