#include "analyze/export/page_data.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analyze/export/flame.h"
#include "base/clock.h"
#include "base/text.h"

#define DEFAULT_FRAMES 200000
#define MAX_WAITS "100000"

#define MIN_SLICES 20
#define MAX_SLICES 400
#define SAMPLES_PER_SLICE 25 /* with fewer, a timeline shows mostly noise */
#define MAX_FINE_SAMPLES 2000000 /* beyond this, slices widen so that more samples share a cell */

/* Members that SQL can answer. A row becomes an array, which page/data.js gives names to. */
static const struct {
	const char *name, *sql;
} tables[] = {
	{ "recordings",
	  "SELECT recording_id, file, r.hostname, kernel, cpus, complete,"
	  "  (r.start_unix_ns - offset_ns) / 1000000 "
	  "FROM selected_recordings AS r JOIN recordings USING (recording_id) ORDER BY 1" },
	{ "filters", "SELECT * FROM (VALUES ('--recording', :recording || ''), ('--event', :event),"
		     "  ('--cgroup', :cgroup), ('--cgroup-glob', :cgroup_glob),"
		     "  ('--from', (:from_ns / 1e9) || ''), ('--to', (:to_ns / 1e9) || '')) "
		     "WHERE column2 IS NOT NULL" },
	{ "diagnostics", "SELECT name, total(count), detail, min(rowid) FROM diagnostics "
			 "WHERE recording_id IN (SELECT recording_id FROM selected_recordings)"
			 "  AND affects NOT IN ('counts', 'nothing') GROUP BY name ORDER BY 4" },
	{ "cgroups", "SELECT cgroup_key, hostname, path, nullif(label, path) "
		     "FROM cgroups JOIN selected_recordings USING (recording_id) "
		     "WHERE cgroup_key IN selected_cgroups"
		     "  OR cgroup_key IN (SELECT other_cgroup_key FROM selected_waits)" },
	{ "waits", "SELECT coalesce(cgroup_key, 0), cause, other_cgroup_key, start_ns + offset_ns,"
		   "  end_ns + offset_ns, wait_ns "
		   "FROM selected_waits JOIN selected_recordings USING (recording_id) "
		   "ORDER BY wait_ns DESC LIMIT " MAX_WAITS },
	{ "allWaits", "SELECT count(*), total(wait_ns) FROM selected_waits" },
};

static void write_text(FILE *out, const char *text)
{
	if (!text) {
		fputs("null", out);
		return;
	}

	AUTO_FREE char *printable = text_printable(text, strlen(text));

	fputc('"', out);
	for (const char *c = printable; *c; c++) {
		if (strchr("\"\\<", *c))
			fprintf(out, "\\u%04x", *c);
		else
			fputc_unlocked(*c, out);
	}
	fputc('"', out);
}

static void write_row(FILE *out, sqlite3_stmt *row)
{
	for (int column = 0; column < sqlite3_column_count(row); column++) {
		int type = sqlite3_column_type(row, column);

		fputc(column ? ',' : '[', out);
		if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
			fputs(column_text(row, column), out);
		else
			write_text(out, column_text(row, column));
	}
	fputc(']', out);
}

static int write_table(const struct export_request *request, const char *name, const char *sql,
		       struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(request->filters, request->db, sql, err);
	int status = -1;

	fprintf(request->out, "\"%s\":[", name);
	for (size_t count = 0; rows && (status = database_step(rows, err)) > 0; count++) {
		fputs(count ? ",\n" : "", request->out);
		write_row(request->out, rows);
	}
	fputs("],\n", request->out);
	return status;
}

/* The least of 1, 2, 5, 10, 20... microseconds that is no less than `ns`. */
static int64_t round_width(double ns)
{
	int64_t power = NSEC_PER_USEC;

	while (ns > 5.0 * power)
		power *= 10;
	return ns <= power ? power : ns <= 2.0 * power ? 2 * power : 5 * power;
}

/* Chooses the slices of the timeline. The last takes what is left over. */
static int write_axis(const struct export_request *request, struct slicing *slicing,
		      struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *row = filters_prepare(
		request->filters, request->db,
		"SELECT min(offset_ns + max(from_ns, 0)), max(offset_ns + max(from_ns, 0) + span_ns),"
		"  (SELECT total(sample_count) FROM selected_events) FROM selected_recordings",
		err);

	if (!row || database_step(row, err) < 0)
		return -1;

	int64_t start_ns = sqlite3_column_int64(row, 0);
	double span_ns = MAX(sqlite3_column_double(row, 1) - start_ns, 1);
	double samples = MAX(sqlite3_column_double(row, 2), 1);
	double wanted = MIN(samples / SAMPLES_PER_SLICE, MAX_SLICES * MAX_FINE_SAMPLES / samples);

	slicing->start_ns = start_ns;
	slicing->width_ns = round_width(span_ns / MAX(MIN(wanted, MAX_SLICES), MIN_SLICES));
	slicing->count = MAX(span_ns / slicing->width_ns + 0.5, 1);
	fprintf(request->out,
		"\"axis\":{\"start\":%" PRId64 ",\"end\":%.0f,\"width\":%" PRId64
		",\"count\":%d},\n",
		start_ns, start_ns + span_ns, slicing->width_ns, slicing->count);
	return 0;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b)
		a = EXCHANGE(b, a % b);
	return a;
}

/* Sets each event's scale, which divides all its periods: a clock's are then one digit long. */
static void write_events(FILE *out, const struct profile *profile, const struct flame *flame,
			 uint64_t *scales)
{
	vector_for_each(cell, &flame->cells)
		scales[cell->event] = common_divisor(cell->weight.period, scales[cell->event]);
	fputs("\"events\":[", out);
	for (size_t i = 0; i < profile->events.len; i++) {
		scales[i] = MAX(scales[i], 1);
		fputs(i ? ",[" : "[", out);
		write_text(out, profile->events.items[i].name);
		fputc(',', out);
		write_text(out, profile->events.items[i].unit);
		fprintf(out, ",%" PRIu64 "]", scales[i]);
	}
	fputs("],\n", out);
}

static void write_tree(FILE *out, const struct flame *flame)
{
	fprintf(out, "\"frames\":%zu,\"prunedFrames\":%zu,\n\"names\":[", flame->nr_frames,
		flame->nr_pruned);
	vector_for_each(name, &flame->names) {
		fputs(name == flame->names.items ? "[" : ",\n[", out);
		write_text(out, name->text);
		fputc(',', out);
		write_text(out, name->kind);
		fputc(',', out);
		write_text(out, name->dso);
		fputc(']', out);
	}
	fputs("],\n\"nodes\":[", out);
	vector_for_each(node, &flame->nodes)
		fprintf(out, "%s%u,%u", node == flame->nodes.items ? "" : ",", node->depth,
			node->name);
	fputs("],\n", out);
}

static void write_runs(FILE *out, const struct flame *flame, const uint64_t *scales)
{
	fputs("\"runs\":[", out);
	vector_for_each(cell, &flame->cells) {
		bool is_first = cell == flame->cells.items;
		bool starts_run = is_first || !flame_same_run(cell - 1, cell);

		if (starts_run)
			fprintf(out, "%s[%" PRId64 ",%u,%d", is_first ? "" : "],\n",
				cell->cgroup_key, cell->event, cell->slice);
		fprintf(out, ",%u,%" PRIu64 ",%" PRIu64,
			cell->node - (starts_run ? 0 : cell[-1].node), cell->weight.samples,
			cell->weight.period / scales[cell->event]);
	}
	fputs(flame->cells.len ? "]]" : "]", out);
}

int page_data_write(const struct export_request *request, struct error *err)
{
	struct slicing slicing;

	fputc('{', request->out);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (write_table(request, tables[i].name, tables[i].sql, err) < 0)
			return -1;
	if (write_axis(request, &slicing, err) < 0)
		return -1;

	AUTO(profile_free)
	struct profile *profile =
		profile_read(request->db, request->filters, ALL_SELECTED_EVENTS, &slicing, err);

	if (!profile)
		return -1;

	size_t max_frames = filters_text(request->filters, "limit") ?
				    filters_limit(request->filters) ?: SIZE_MAX :
				    DEFAULT_FRAMES;
	SCOPED(flame_release) struct flame flame = flame_of(profile, max_frames);
	AUTO_FREE uint64_t *scales = xcalloc(profile->events.len, sizeof(*scales));

	write_events(request->out, profile, &flame, scales);
	write_tree(request->out, &flame);
	write_runs(request->out, &flame, scales);
	fputc('}', request->out);
	if (flame.nr_pruned)
		notice("the page leaves out the lightest %zu of %zu frames; --cgroup, --from and --to give a part in more detail",
		       flame.nr_pruned, flame.nr_frames);
	return 0;
}
