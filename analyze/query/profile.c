#include "analyze/query/profile.h"

#include <sys/param.h>

enum { MOST_TIMED_TALLIES = 1000000, RUN_GROWTH = 4 };

/* Samples come in time order, so the next one of an origin mostly goes to the same point. */
struct last_point {
	uint64_t *sum;
	int32_t slice;
};

struct scan {
	struct profile *profile;
	struct placement placement;
	VECTOR(struct last_point) last_points; /* for each origin */
	size_t nr_pending;
	struct tally pending[NUMBERING_BATCH];
};

struct profile *profile_new(void)
{
	struct profile *profile = NEW(struct profile);

	profile->reader = NEW_SAMPLE_READER;
	profile->points = MAP_OF(uint64_t);
	profile->origin_numbers = MAP_OF(uint32_t);
	profile->slices_per_run = 1;
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	sample_reader_release(&profile->reader);
	vector_release(&profile->origins);
	vector_release(&profile->tallies);
	map_clear(&profile->points);
	map_clear(&profile->origin_numbers);
	numbering_release(&profile->numbering);
	stacks_free(profile->stacks);
	free(profile);
}

static void add_pending(struct scan *scan)
{
	struct profile *profile = scan->profile;
	size_t count = EXCHANGE(scan->nr_pending, 0);
	struct digest keys[NUMBERING_BATCH];
	uint32_t numbers[NUMBERING_BATCH];

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		keys[i] = digest_of(&scan->pending[i], offsetof(struct tally, weight), 0);
	numbering_get_many(&profile->numbering, keys, count, numbers);
	for (size_t i = 0; i < count; i++) {
		if (numbers[i] == profile->tallies.len)
			vector_add(&profile->tallies, scan->pending[i])->weight =
				(struct weight){ 0 };
		__builtin_prefetch(&profile->tallies.items[numbers[i]].weight);
	}
	for (size_t i = 0; i < count; i++)
		weight_add(&profile->tallies.items[numbers[i]].weight, scan->pending[i].weight);
}

static void add_tally(struct scan *scan, struct tally tally)
{
	scan->pending[scan->nr_pending++] = tally;
	if (scan->nr_pending == NUMBERING_BATCH)
		add_pending(scan);
}

/* Sums the tallies again in place: one is written only after it has been read. */
static void lengthen_runs(struct scan *scan)
{
	struct profile *profile = scan->profile;

	add_pending(scan);
	numbering_release(&profile->numbering);
	profile->numbering = (struct numbering){ 0 };
	profile->slices_per_run *= RUN_GROWTH;
	for (size_t i = 0, count = EXCHANGE(profile->tallies.len, 0); i < count; i++) {
		struct tally tally = profile->tallies.items[i];

		tally.run = tally.run == NO_SLICE ? NO_SLICE : tally.run / RUN_GROWTH;
		add_tally(scan, tally);
	}
}

static uint32_t origin_of(struct profile *profile, struct sample_context *context)
{
	if (!context->memo) {
		struct origin origin = { context->owner, context->comm, context->event };
		uint32_t *number = map_get(&profile->origin_numbers, &origin, sizeof(origin), NULL);

		if (!*number) {
			vector_add(&profile->origins, origin);
			*number = profile->origins.len;
		}
		context->memo = *number;
	}
	return context->memo - 1;
}

static uint64_t *point_of(struct scan *scan, uint32_t origin, int32_t slice)
{
	while (scan->last_points.len <= origin)
		vector_add(&scan->last_points, (struct last_point){ 0 });

	const struct origin *from = &scan->profile->origins.items[origin];
	struct last_point *last = &scan->last_points.items[origin];
	struct point point = { from->owner, from->event, slice };

	if (!last->sum || last->slice != slice)
		*last = (struct last_point){
			map_get(&scan->profile->points, &point, sizeof(point), NULL), slice
		};
	return last->sum;
}

static void add_to_slice(struct scan *scan, const struct selected_sample *sample, int32_t slice,
			 struct weight weight)
{
	struct profile *profile = scan->profile;
	uint32_t origin = origin_of(profile, sample->context);

	if (scan->placement.slicing || slice != NO_SLICE)
		*point_of(scan, origin, slice) += weight.period;
	add_tally(scan, (struct tally){
				.stack_id = sample->stack_id,
				.origin = origin,
				.run = slice == NO_SLICE ? slice : slice / profile->slices_per_run,
				.weight = weight,
			});
}

/* A sleep is spread over the slices that it covers. It counts as a sample in the last. */
static void add_timed(struct scan *scan, const struct selected_sample *sample)
{
	const struct slicing *slicing = scan->placement.slicing;
	bool is_sleep = sample->start_ns < sample->time_ns;
	int32_t last = slice_of(slicing, sample->time_ns - is_sleep);
	uint64_t given = 0;

	for (int32_t slice = is_sleep ? slice_of(slicing, sample->start_ns) : last; slice < last;
	     slice++) {
		double passed =
			(double)slicing->slices.items[slice + 1].start_ns - sample->start_ns;
		uint64_t due =
			sample->period * (passed / ((double)sample->time_ns - sample->start_ns));

		add_to_slice(scan, sample, slice, (struct weight){ 0, due - EXCHANGE(given, due) });
	}
	add_to_slice(scan, sample, last, (struct weight){ 1, sample->period - given });
	if (scan->profile->tallies.len > MOST_TIMED_TALLIES &&
	    (size_t)scan->profile->slices_per_run < slicing->slices.len)
		lengthen_runs(scan);
}

static void add_sample(void *taker, const struct selected_sample *sample)
{
	struct scan *scan = taker;

	if (scan->placement.slicing && sample->time_ns != NO_TIME)
		add_timed(scan, sample);
	else
		add_to_slice(scan, sample, scan->placement.slice,
			     (struct weight){ 1, sample->period });
}

int profile_add(struct profile *profile, sqlite3 *db, const struct filters *filters,
		enum sample_choice events, struct placement placement, struct error *err)
{
	struct scan scan = { .profile = profile, .placement = placement };
	int status =
		samples_read(&profile->reader, db, filters,
			     events | (placement.slicing ? WITH_TIMES : 0), add_sample, &scan, err);

	add_pending(&scan);
	vector_release(&scan.last_points);
	return status;
}

int profile_finish(struct profile *profile, sqlite3 *db, const struct filters *filters,
		   struct error *err)
{
	struct id_set ids = { 0 };

	numbering_release(&profile->numbering); /* it is large, and the stacks come next */
	profile->numbering = (struct numbering){ 0 };
	vector_for_each(tally, &profile->tallies)
		id_set_add(&ids, tally->stack_id);
	profile->stacks = stacks_read(db, filters_text(filters, "frames"), &ids, err);
	return profile->stacks ? 0 : -1;
}

struct profile *profile_read(sqlite3 *db, const struct filters *filters, enum sample_choice events,
			     struct error *err)
{
	AUTO(profile_free) struct profile *profile = profile_new();

	if (profile_add(profile, db, filters, events, (struct placement){ .slice = NO_SLICE },
			err) < 0 ||
	    profile_finish(profile, db, filters, err) < 0)
		return NULL;
	return TAKE(profile);
}
