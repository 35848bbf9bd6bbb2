#include "analyze/export/page_data.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analyze/export/flame.h"
#include "analyze/export/page_tables.h"
#include "base/text.h"

#define MIN_SLICES 20
#define MAX_SLICES 400
#define SAMPLES_PER_SLICE 25 /* with fewer, a timeline shows mostly noise */
#define MAX_POINTS 400000 /* of all cgroups on the timeline */

enum { BEFORE, AFTER, NR_SIDES };

struct page {
	const struct export_request *request;
	FILE *out;
	struct slicing slicing;
	struct profile *profile;
	struct flame flame;
	uint64_t *scales; /* by event: divides all its periods, so that a clock's are short */
};

static void page_release(struct page *page)
{
	slicing_release(&page->slicing);
	flame_release(&page->flame);
	profile_free(page->profile);
	free(page->scales);
}

static int ask_number(const struct filters *filters, sqlite3 *db, const char *sql, double *number,
		      struct error *err)
{
	AUTO_FREE char *answer = NULL;
	int status = filters_ask(filters, db, sql, &answer, err);

	*number = strtod(answer ?: "0", NULL);
	return status;
}

static int read_timeline(struct page *page, struct error *err)
{
	const struct filters *filters = page->request->filters;
	sqlite3 *db = page->request->db;
	double samples, owners;

	if (ask_number(filters, db, "SELECT total(samples) FROM cgroup_sums", &samples, err) < 0 ||
	    ask_number(filters, db, "SELECT count(DISTINCT owner_key) FROM cgroup_sums", &owners,
		       err) < 0)
		return -1;

	double count = MIN(samples / SAMPLES_PER_SLICE, MAX_POINTS / MAX(owners, 1));

	if (slicing_choose(&page->slicing, db, filters, MAX(MIN(count, MAX_SLICES), MIN_SLICES),
			   err) < 0)
		return -1;
	fputs("\"comparison\":null,\n", page->out);
	return profile_add(page->profile, db, filters, ALL_EVENTS,
			   (struct placement){ &page->slicing, NO_SLICE }, err);
}

/* Each side of a comparison is one slice. The filters then span both, for the rest of the page. */
static int read_comparison(struct page *page, struct error *err)
{
	struct filters *filters = page->request->filters;
	sqlite3 *db = page->request->db;
	struct time_span sides[NR_SIDES];
	double recorded_ns[NR_SIDES], start_ns, end_ns;
	SCOPED(parameters_release) struct parameters given = parameters_copy(&filters->parameters);

	for (int side = BEFORE; side < NR_SIDES; side++) {
		/* Or an open end of the second window would be that of the first. */
		parameters_release(&filters->parameters);
		filters->parameters = parameters_copy(&given);
		filters->window = side == BEFORE ? page->request->before : page->request->after;
		if (filters_check(filters, db, err) < 0 ||
		    slicing_recorded_ns(db, filters, &recorded_ns[side], err) < 0 ||
		    ask_number(filters, db, "SELECT start_ns FROM time_axis", &start_ns, err) < 0 ||
		    ask_number(filters, db, "SELECT end_ns FROM time_axis", &end_ns, err) < 0)
			return -1;
		if (recorded_ns[side] <= 0)
			return fail(
				err,
				"nothing was recorded in the time of %s; 'cganalyze report recordings' lists the times",
				side == BEFORE ? "--before" : "--after");
		sides[side] =
			*vector_add(&page->slicing.slices, (struct time_span){ start_ns, end_ns });
		if (profile_add(page->profile, db, filters, ALL_EVENTS,
				(struct placement){ .slice = side }, err) < 0)
			return -1;
	}
	fprintf(page->out, "\"comparison\":[%.0f,%.0f],\n", recorded_ns[BEFORE],
		recorded_ns[AFTER]);
	filters->window = (struct time_window){ 0 };
	parameters_set_integer(&filters->parameters, "from_ns",
			       MIN(sides[BEFORE].start_ns, sides[AFTER].start_ns));
	parameters_set_integer(&filters->parameters, "to_ns",
			       MAX(sides[BEFORE].end_ns, sides[AFTER].end_ns));
	return filters_apply(filters, db, err);
}

static void write_slices(const struct page *page)
{
	fprintf(page->out, "\"slicesPerRun\":%d,\"slices\":[", page->profile->slices_per_run);
	vector_for_each(slice, &page->slicing.slices)
		fprintf(page->out, "%s[%" PRId64 ",%" PRId64 "]",
			slice == page->slicing.slices.items ? "" : ",", slice->start_ns,
			slice->end_ns);
	fputs("],\n", page->out);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b)
		a = EXCHANGE(b, a % b);
	return a;
}

static void write_events(struct page *page)
{
	const struct profile *profile = page->profile;
	uint64_t *scales = page->scales = xcalloc(profile->reader.events.len, sizeof(*scales));

	vector_for_each(cell, &page->flame.cells) {
		uint64_t *scale = &scales[page->flame.groups.items[cell->group].event];

		*scale = common_divisor(cell->weight.period, *scale);
	}
	map_for_each(uint64_t, period, &profile->points) {
		const struct point *point = map_key(&profile->points, period);

		scales[point->event] = common_divisor(*period, scales[point->event]);
	}
	fputs("\"events\":[", page->out);
	for (size_t i = 0; i < profile->reader.events.len; i++) {
		scales[i] = MAX(scales[i], 1);
		fputs(i ? ",[" : "[", page->out);
		page_put_text(page->out, profile->reader.events.items[i].name);
		fputc(',', page->out);
		page_put_text(page->out, profile->reader.events.items[i].unit);
		fprintf(page->out, ",%" PRIu64 "]", scales[i]);
	}
	fputs("],\n", page->out);
}

static void write_tree(FILE *out, const struct flame *flame)
{
	fprintf(out, "\"frames\":%zu,\"prunedFrames\":%zu,\"prunedStacks\":%zu,\n\"names\":[",
		flame->nr_frames, flame->nr_pruned, flame->nr_pruned_cells);
	vector_for_each(name, &flame->names) {
		fputs(name == flame->names.items ? "[" : ",\n[", out);
		page_put_text(out, name->text);
		fputc(',', out);
		page_put_text(out, name->kind);
		fputc(',', out);
		page_put_text(out, name->dso);
		fputc(']', out);
	}
	fputs("],\n\"nodes\":[", out);
	vector_for_each(node, &flame->nodes)
		fprintf(out, "%s%u,%u", node == flame->nodes.items ? "" : ",", node->depth,
			node->name);
	fputs("],\n", out);
}

static int64_t key_of(const struct sample_owner *owner)
{
	if (owner->is_idle)
		return PAGE_IDLE;
	return owner->has_cgroup ? owner->key : PAGE_NO_CGROUP;
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = *(const struct point *const *)left;
	const struct point *b = *(const struct point *const *)right;

	return COMPARE(a->owner->key, b->owner->key) ?: COMPARE(a->event, b->event);
}

static void write_series(const struct page *page)
{
	const struct map *points = &page->profile->points;
	SCOPED(vector_release) VECTOR(const struct point *) sorted = { 0 };

	map_for_each(uint64_t, period, points)
		vector_add(&sorted, map_key(points, period));
	vector_sort(&sorted, compare_points);
	fputs("\"series\":[", page->out);
	vector_for_each(each, &sorted) {
		const struct point *point = *each;
		const uint64_t *period = map_find(points, point, sizeof(*point));

		if (each == sorted.items || compare_points(each - 1, each))
			fprintf(page->out, "%s[%" PRId64 ",%u", each == sorted.items ? "" : "],\n",
				key_of(point->owner), point->event);
		fprintf(page->out, ",%d,%" PRIu64, point->slice,
			*period / page->scales[point->event]);
	}
	fputs(sorted.len ? "]],\n" : "],\n", page->out);
}

static void write_runs(const struct page *page)
{
	const struct flame *flame = &page->flame;

	fputs("\"runs\":[", page->out);
	vector_for_each(cell, &flame->cells) {
		const struct flame_group *group = &flame->groups.items[cell->group];
		bool is_first = cell == flame->cells.items;
		bool starts_run = is_first || !flame_same_run(cell - 1, cell);

		if (starts_run)
			fprintf(page->out, "%s[%" PRId64 ",%" PRIu64 ",%d", is_first ? "" : "],\n",
				key_of(group->owner), group->event, cell->run);
		fprintf(page->out, ",%u,%" PRIu64 ",%" PRIu64,
			cell->node - (starts_run ? 0 : cell[-1].node), cell->weight.samples,
			cell->weight.period / page->scales[group->event]);
	}
	fputs(flame->cells.len ? "]]" : "]", page->out);
}

int page_data_write(const struct export_request *request, struct error *err)
{
	const struct filters *filters = request->filters;
	SCOPED(page_release)
	struct page page = { .request = request, .out = request->out, .profile = profile_new() };
	size_t max_frames = filters_text(filters, "limit") ? filters_limit(filters) ?: SIZE_MAX :
							     DEFAULT_FLAME_FRAMES;

	fputc('{', page.out);
	if ((request->compares ? read_comparison(&page, err) : read_timeline(&page, err)) < 0 ||
	    page_tables_write(request, page.slicing.width_ns, err) < 0 ||
	    profile_finish(page.profile, request->db, filters, err) < 0)
		return -1;
	page.flame = flame_of(page.profile, max_frames);
	write_slices(&page);
	write_events(&page);
	write_tree(page.out, &page.flame);
	write_series(&page);
	write_runs(&page);
	fputc('}', page.out);
	if (page.flame.nr_pruned)
		notice("the page leaves out the lightest %zu of %zu frames; a shorter time or fewer cgroups give more detail",
		       page.flame.nr_pruned, page.flame.nr_frames);
	return 0;
}
