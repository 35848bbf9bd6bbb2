#include "analyze/export/profile.h"

#include <sys/param.h>

#include "analyze/export/ids.h"
#include "base/numbering.h"

struct context {
	int64_t id;
	uint32_t origin;
	uint64_t usual_period;
	int64_t offset_ns, from_ns, to_ns; /* as in selected_recordings */
};

struct scan {
	struct profile *profile;
	const struct slicing *slicing;
	bool has_window;
	VECTOR(struct context) contexts; /* only the selected ones */
	struct map events, origins; /* from an item to its index in the profile */
	struct numbering tallies; /* the same for a tally less its weight */
	size_t nr_pending;
	struct tally pending[NUMBERING_BATCH];
	int64_t first_stack, last_stack;
};

static void scan_release(struct scan *scan)
{
	vector_release(&scan->contexts);
	map_clear(&scan->events);
	map_clear(&scan->origins);
	numbering_release(&scan->tallies);
}

/* The index of `item` in `vector`, to which it is added if it is new. */
#define index_of(vector, map, item)                                            \
	({                                                                     \
		bool added;                                                    \
		uint32_t *index = map_get(map, &(item), sizeof(item), &added); \
		if (added) {                                                   \
			*index = (vector)->len;                                \
			vector_add(vector, item);                              \
		}                                                              \
		*index;                                                        \
	})

int32_t slice_of(const struct slicing *slicing, int64_t axis_ns)
{
	if (axis_ns <= slicing->start_ns)
		return 0;

	uint64_t slice = ((uint64_t)axis_ns - slicing->start_ns) / slicing->width_ns;

	return MIN(slice, slicing->count - 1ULL);
}

static const char *keep_text(struct profile *profile, sqlite3_stmt *row, int column)
{
	const char *text = column_text(row, column);

	return text ? map_intern(&profile->texts, text) : NULL;
}

static void add_cgroup(struct scan *scan, sqlite3_stmt *row)
{
	struct profile *profile = scan->profile;

	vector_add(&profile->cgroups, (struct profile_cgroup){
					      .key = sqlite3_column_int64(row, 0),
					      .id = sqlite3_column_int64(row, 1),
					      .path = keep_text(profile, row, 2),
					      .label = keep_text(profile, row, 3),
					      .systemd_unit = keep_text(profile, row, 4),
					      .container_id = keep_text(profile, row, 5),
					      .container = keep_text(profile, row, 6),
					      .pod = keep_text(profile, row, 7),
					      .namespace = keep_text(profile, row, 8),
				      });
}

static const char cgroups_sql[] =
	"SELECT cgroup_key, cgroup_id, path, label, systemd_unit, container_id,"
	"  coalesce(container, container_label), coalesce(pod, pod_label), namespace "
	"FROM cgroups WHERE cgroup_key IN selected_cgroups ORDER BY 1";

static uint32_t event_of(struct scan *scan, sqlite3_stmt *row)
{
	struct profile_event event = { .name = keep_text(scan->profile, row, 0),
				       .unit = keep_text(scan->profile, row, 1) };

	return index_of(&scan->profile->events, &scan->events, event);
}

static void add_event(struct scan *scan, sqlite3_stmt *row)
{
	event_of(scan, row);
}

#define EVENTS_SQL                                          \
	"SELECT name, unit FROM %s WHERE sample_count > 0 " \
	"ORDER BY event_key NOT IN (SELECT event_key FROM main_events), event_index, recording_id"

static void add_context(struct scan *scan, sqlite3_stmt *row)
{
	struct profile *profile = scan->profile;
	struct origin origin = {
		.event = event_of(scan, row),
		.cgroup = find_by_id(&profile->cgroups, sqlite3_column_int64(row, 2)),
		.host = keep_text(profile, row, 3),
		.comm = keep_text(profile, row, 4),
		.is_idle = sqlite3_column_int(row, 5),
	};
	struct context context = {
		.id = sqlite3_column_int64(row, 6),
		.origin = index_of(&profile->origins, &scan->origins, origin),
		.usual_period = sqlite3_column_int64(row, 7),
		.offset_ns = sqlite3_column_int64(row, 8),
		.from_ns = sqlite3_column_int64(row, 9),
		.to_ns = sqlite3_column_int64(row, 10),
	};

	vector_add(&scan->contexts, context);
}

#define CONTEXTS_SQL                                                                         \
	"SELECT e.name, e.unit, c.cgroup_key, r.hostname, c.comm, c.is_idle, c.context_id,"  \
	"  c.usual_period, r.offset_ns, r.from_ns, r.to_ns "                                 \
	"FROM _context AS c CROSS JOIN %s AS e USING (event_key)"                            \
	"  CROSS JOIN selected_recordings AS r ON r.recording_id = c.recording_id "          \
	"WHERE coalesce(:cgroup, :cgroup_glob) IS NULL OR c.cgroup_key IN selected_cgroups " \
	"ORDER BY c.context_id"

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
	numbering_get_many(&scan->tallies, keys, count, numbers);
	for (size_t i = 0; i < count; i++) {
		if (numbers[i] == profile->tallies.len)
			vector_add(&profile->tallies, scan->pending[i])->weight =
				(struct weight){ 0 };
		__builtin_prefetch(&profile->tallies.items[numbers[i]].weight);
	}
	for (size_t i = 0; i < count; i++)
		weight_add(&profile->tallies.items[numbers[i]].weight, scan->pending[i].weight);
}

/* The step of the SQL aggregate tally(context_id, stack_id, period[, time_ns]). */
static void add_sample(sqlite3_context *call, int count, sqlite3_value **values)
{
	struct scan *scan = sqlite3_user_data(call);
	const struct context *context = find_by_id(&scan->contexts, sqlite3_value_int64(values[0]));

	if (!context)
		return;

	bool has_time = count > 3 && sqlite3_value_type(values[3]) != SQLITE_NULL;
	int64_t time_ns = has_time ? sqlite3_value_int64(values[3]) : 0;

	if (scan->has_window &&
	    (!has_time || time_ns < context->from_ns || time_ns >= context->to_ns))
		return;

	struct tally tally = {
		.stack_id = sqlite3_value_int64(values[1]),
		.origin = context->origin,
		.slice = scan->slicing && has_time ?
				 slice_of(scan->slicing, (uint64_t)time_ns + context->offset_ns) :
				 NO_SLICE,
	};
	uint64_t period = sqlite3_value_type(values[2]) == SQLITE_NULL ?
				  context->usual_period :
				  (uint64_t)sqlite3_value_int64(values[2]);

	tally.weight = (struct weight){ 1, period };
	scan->pending[scan->nr_pending++] = tally;
	if (scan->nr_pending == NUMBERING_BATCH)
		add_pending(scan);
	if (tally.stack_id) {
		scan->first_stack = MIN(scan->first_stack, tally.stack_id);
		scan->last_stack = MAX(scan->last_stack, tally.stack_id);
	}
}

static void finish_samples(sqlite3_context *call)
{
	add_pending(sqlite3_user_data(call));
	sqlite3_result_null(call);
}

/* An aggregate sees the rows without leaving SQLite's loop, at half the cost of stepping. */
static int scan_samples(struct scan *scan, sqlite3 *db, struct error *err)
{
	if (sqlite3_create_function(db, "tally", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, scan, NULL,
				    add_sample, finish_samples) != SQLITE_OK)
		return fail_sqlite(err, db);
	return database_run(
		db,
		scan->slicing || scan->has_window ?
			"SELECT tally(context_id, stack_id, period, time_ns) FROM _sample" :
			"SELECT tally(context_id, stack_id, period) FROM _sample",
		err);
}

static int read_rows(struct scan *scan, sqlite3 *db, const struct filters *filters, const char *sql,
		     void (*add)(struct scan *, sqlite3_stmt *), struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *rows = filters_prepare(filters, db, sql, err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0)
		add(scan, rows);
	return status;
}

static int sum_samples(struct scan *scan, sqlite3 *db, const struct filters *filters,
		       const char *events_table, struct error *err)
{
	AUTO_FREE char *events_sql = xasprintf(EVENTS_SQL, events_table);
	AUTO_FREE char *contexts_sql = xasprintf(CONTEXTS_SQL, events_table);

	if (read_rows(scan, db, filters, cgroups_sql, add_cgroup, err) < 0 ||
	    read_rows(scan, db, filters, events_sql, add_event, err) < 0 ||
	    read_rows(scan, db, filters, contexts_sql, add_context, err) < 0)
		return -1;
	return scan_samples(scan, db, err);
}

struct profile *profile_read(sqlite3 *db, const struct filters *filters, enum profile_events events,
			     const struct slicing *slicing, struct error *err)
{
	AUTO(profile_free) struct profile *profile = NEW(struct profile);
	SCOPED(scan_release)
	struct scan scan = {
		.profile = profile,
		.slicing = slicing,
		.has_window = filters_text(filters, "from_ns") || filters_text(filters, "to_ns"),
		.events = MAP_OF(uint32_t),
		.origins = MAP_OF(uint32_t),
		.first_stack = INT64_MAX,
	};

	profile->texts = MAP_OF(char);
	if (sum_samples(&scan, db, filters,
			events == MAIN_EVENT_ONLY ? "main_events" : "selected_events", err) < 0)
		return NULL;
	numbering_release(&scan.tallies); /* it is large, and the stacks come next */
	if (!profile->tallies.len)
		notice("no samples: the recording has none, or the filters leave none");
	profile->stacks = stacks_read(db, scan.first_stack, scan.last_stack, err);
	return profile->stacks ? TAKE(profile) : NULL;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	vector_release(&profile->events);
	vector_release(&profile->cgroups);
	vector_release(&profile->origins);
	vector_release(&profile->tallies);
	stacks_free(profile->stacks);
	map_clear(&profile->texts);
	free(profile);
}
