/* SQLite hands each row to an aggregate function, which costs much less than a row of results. */
#include "analyze/query/shortcuts/rows.h"

#include <sys/param.h>

#include "base/vector.h"

#define TAKE_ROW "cganalyze_take_row"

/* The contexts of a segment have consecutive ids, so those of the range being read rarely clash. */
enum { MAX_VALUES = 8, CACHED_CONTEXTS = 1 << 14, CONTEXTS_PER_READ = 32 };

struct context {
	int64_t id, recording_id, usual_period;
	int64_t owner_key; /* 0 if the filters leave its samples out */
};

/* The samples from from_ns up to to_ns belong to the bucket. */
struct cut {
	int64_t from_ns, to_ns, bucket;
};

struct scan {
	row_taker *take;
	void *taker;
	/* For simple ranges only. */
	VECTOR(struct cut) cuts; /* of the range being read, in time order */
	bool is_cut; /* if not, `cuts` has one item, which takes untimed samples too */
	char *frames;
	struct id_set framed_stacks;
	sqlite3_stmt *contexts_by_id;
	struct context *contexts;
};

static void end_rows(sqlite3_context *call)
{
	sqlite3_result_null(call);
}

/* Defines TAKE_ROW, or removes it if `step` is NULL. No statement may be running. */
static int define(sqlite3 *db, sql_function *step, void *data, struct error *err)
{
	if (sqlite3_create_function(db, TAKE_ROW, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, data, NULL,
				    step, step ? end_rows : NULL) != SQLITE_OK)
		return fail_sqlite(err, db);
	return 0;
}

int rows_aggregate(sqlite3 *db, const char *columns, const char *source, sql_function *step,
		   void *data, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("SELECT " TAKE_ROW "(%s) FROM %s", columns, source);

	if (define(db, step, data, err) < 0 || database_run(db, sql, err) < 0)
		return -1;
	return define(db, NULL, NULL, err);
}

static void take_row(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	const struct scan *scan = sqlite3_user_data(call);
	int64_t values[MAX_VALUES];

	for (int i = 0; i < MIN(count, MAX_VALUES); i++)
		values[i] = sqlite3_value_int64(arguments[i]);
	scan->take(scan->taker, values);
}

int rows_scan(sqlite3 *db, const char *columns, const char *source, row_taker *take, void *taker,
	      struct error *err)
{
	struct scan scan = { .take = take, .taker = taker };

	return rows_aggregate(db, columns, source, take_row, &scan, err);
}

static void add_id(void *ids, const int64_t *values)
{
	id_set_add(ids, values[0]);
}

int rows_scan_ids(sqlite3 *db, const char *column, const char *source, struct id_set *ids,
		  struct error *err)
{
	return rows_scan(db, column, source, add_id, ids, err);
}

int rows_frames_option(sqlite3 *db, char **kind, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *row = database_prepare(db, "SELECT frames FROM filters", err);

	if (!row || database_step(row, err) < 0)
		return -1;
	*kind = column_text(row, 0) ? xstrdup(column_text(row, 0)) : NULL;
	return 0;
}

static struct context *cache_slot(const struct scan *scan, int64_t id)
{
	return &scan->contexts[(uint64_t)id % CACHED_CONTEXTS];
}

/* NULL if the database cannot be read. Its neighbours are read with it: they will be needed too. */
static const struct context *context_of(struct scan *scan, int64_t id)
{
	const struct context *context = cache_slot(scan, id);
	sqlite3_stmt *rows = scan->contexts_by_id;

	if (context->id == id)
		return context;
	sqlite3_bind_int64(rows, 1, id & -CONTEXTS_PER_READ);
	sqlite3_bind_int64(rows, 2, id | (CONTEXTS_PER_READ - 1));
	while (sqlite3_step(rows) == SQLITE_ROW) {
		struct context read = { sqlite3_column_int64(rows, 0),
					sqlite3_column_int64(rows, 1),
					sqlite3_column_int64(rows, 2),
					sqlite3_column_int64(rows, 3) };

		*cache_slot(scan, read.id) = read;
	}
	sqlite3_reset(rows);
	return context->id == id ? context : NULL;
}

/* NULL if the sample lies outside the window. */
static const struct cut *cut_of(const struct scan *scan, sqlite3_value *time)
{
	if (!scan->is_cut)
		return scan->cuts.items;

	int64_t time_ns = sqlite3_value_int64(time);
	size_t low = 0, high = scan->cuts.len;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(scan->cuts.items[middle].from_ns <= time_ns ? &low : &high) = middle;
	}

	const struct cut *cut = &scan->cuts.items[low];

	return time_ns >= cut->from_ns && time_ns < cut->to_ns &&
			       sqlite3_value_type(time) != SQLITE_NULL ?
		       cut :
		       NULL;
}

static void take_sample(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	enum { TIME, CONTEXT, STACK };
	struct scan *scan = sqlite3_user_data(call);
	const struct cut *cut = cut_of(scan, arguments[TIME]);
	int64_t stack_id = sqlite3_value_int64(arguments[STACK]);

	if (!cut || (scan->frames && !id_set_has(&scan->framed_stacks, stack_id)))
		return;

	const struct context *context = context_of(scan, sqlite3_value_int64(arguments[CONTEXT]));
	sqlite3_value *period = arguments[count - 1];

	if (!context) {
		sqlite3_result_error_code(call, SQLITE_CORRUPT);
		return;
	}
	if (!context->owner_key)
		return;

	const int64_t values[NR_SAMPLE_VALUES] = {
		[SAMPLE_OWNER] = context->owner_key,
		[SAMPLE_BUCKET] = cut->bucket,
		[SAMPLE_STACK] = stack_id,
		[SAMPLE_CONTEXT] = context->id,
		[SAMPLE_RECORDING] = context->recording_id,
		[SAMPLE_COUNT] = 1,
		[SAMPLE_PERIOD] = sqlite3_value_type(period) == SQLITE_NULL ?
					  context->usual_period :
					  sqlite3_value_int64(period),
	};

	scan->take(scan->taker, values);
}

/*
 * The view looks each sample's context up in three tables, and reads a range again for each bucket
 * that it reaches into. Here each is done once.
 */
static int scan_simple_ranges(sqlite3 *db, const char *condition, struct scan *scan,
			      struct error *err)
{
	enum { FIRST_ID, LAST_ID, IS_CUT, FROM_NS, TO_NS, BUCKET, IS_LAST_CUT };
	AUTO_FREE char *sql = xasprintf(
		"SELECT first_id, last_id, is_cut, from_ns, to_ns, bucket, lead(bucket) OVER "
		"  (PARTITION BY first_id, last_id ORDER BY from_ns) IS NULL "
		"FROM main_ranges WHERE is_simple AND %s ORDER BY first_id, last_id, from_ns",
		condition);
	AUTO_FREE struct context *contexts = xcalloc(CACHED_CONTEXTS, sizeof(*contexts));
	AUTO(sqlite3_finalize) sqlite3_stmt *ranges = NULL, *samples = NULL, *contexts_by_id = NULL;
	int more;

	if (!(ranges = database_prepare(db, sql, err)) ||
	    !(samples =
		      database_prepare(db,
				       "SELECT " TAKE_ROW "(time_ns, context_id, stack_id, period) "
				       "FROM _sample WHERE sample_id BETWEEN ? AND ?",
				       err)) ||
	    !(contexts_by_id = database_prepare(
		      db,
		      "SELECT context_id, recording_id, usual_period, owner_key * (owner_key IN selected_owners"
		      "  AND event_key IN (SELECT event_key FROM main_events)) "
		      "FROM _context WHERE context_id BETWEEN ? AND ?",
		      err)))
		return -1;
	scan->contexts = contexts;
	scan->contexts_by_id = contexts_by_id;
	while ((more = database_step(ranges, err)) > 0) {
		vector_add(&scan->cuts, (struct cut){ sqlite3_column_int64(ranges, FROM_NS),
						      sqlite3_column_int64(ranges, TO_NS),
						      sqlite3_column_int64(ranges, BUCKET) });
		if (!sqlite3_column_int(ranges, IS_LAST_CUT))
			continue;
		scan->is_cut = sqlite3_column_int(ranges, IS_CUT);
		sqlite3_bind_int64(samples, 1, sqlite3_column_int64(ranges, FIRST_ID));
		sqlite3_bind_int64(samples, 2, sqlite3_column_int64(ranges, LAST_ID));
		if (database_step(samples, err) < 0)
			return -1;
		sqlite3_reset(samples);
		scan->cuts.len = 0;
	}
	return more;
}

static void scan_release(struct scan *scan)
{
	vector_release(&scan->cuts);
	free(scan->frames);
	id_set_release(&scan->framed_stacks);
}

int rows_scan_samples(sqlite3 *db, const char *condition, row_taker *take, void *taker,
		      struct error *err)
{
	SCOPED(scan_release) struct scan scan = { .take = take, .taker = taker };
	AUTO_FREE char *others = xasprintf("main_rows WHERE NOT is_simple AND %s", condition);

	if (rows_frames_option(db, &scan.frames, err) < 0 ||
	    rows_scan_ids(db, "stack_id", "framed_stacks", &scan.framed_stacks, err) < 0 ||
	    define(db, take_sample, &scan, err) < 0 ||
	    scan_simple_ranges(db, condition, &scan, err) < 0)
		return -1;
	return rows_scan(db,
			 "owner_key, bucket, stack_id, samples, period, context_id, recording_id",
			 others, take, taker, err);
}

int rows_insert(sqlite3_stmt *insert, const int64_t *values, int count, struct error *err)
{
	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(insert, i + 1, values[i]);
	if (database_step(insert, err) < 0)
		return -1;
	sqlite3_reset(insert);
	return 0;
}
