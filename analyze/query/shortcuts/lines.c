/* The shortcuts that sum by owner, by context, or by the line of a report. */
#include <sys/param.h>

#include "analyze/query/shortcuts/rows.h"
#include "analyze/query/shortcuts/shortcuts.h"
#include "base/map.h"

static void take_line(void *lines, const int64_t *values)
{
	*(int64_t *)map_get_u64(lines, values[0], NULL) = values[1];
}

/* Fills a map from an owner_key to its line. */
static int read_lines(sqlite3 *db, struct map *lines, struct error *err)
{
	return rows_scan(db, "owner_key, line", "report_lines", take_line, lines, err);
}

static int64_t line_of(const struct map *lines, int64_t owner_key)
{
	const int64_t *line = map_find_u64(lines, owner_key);

	return line ? *line : 0;
}

/* Calls `take` for what cgroup_sums holds, with the values of rows_scan_samples(). */
static int scan_cgroup_sums(sqlite3 *db, row_taker *take, void *taker, struct error *err)
{
	if (rows_scan(db, "owner_key, bucket, 0, samples, period_sum", "stored_cgroup_sums", take,
		      taker, err) < 0)
		return -1;
	return rows_scan_samples(db, "NOT has_sums", take, taker, err);
}

static void add_to_owner(void *sums, const int64_t *values)
{
	weight_add(map_get_u64(sums, values[SAMPLE_OWNER], NULL), weight_of_sample(values));
}

static void add_to_context(void *sums, const int64_t *values)
{
	weight_add(map_get_u64(sums, values[SAMPLE_CONTEXT], NULL), weight_of_sample(values));
}

/* `sums` leads from an id to its weight. */
static int insert_weights(sqlite3 *db, const char *sql, const struct map *sums, struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = database_prepare(db, sql, err);

	if (!insert)
		return -1;
	map_for_each(struct weight, sum, sums)
		if (ROWS_INSERT(insert, err, *(const int64_t *)map_key(sums, sum), sum->samples,
				sum->period) < 0)
			return -1;
	return 0;
}

int fill_sample_totals(sqlite3 *db, struct error *err)
{
	SCOPED(map_clear) struct map sums = MAP_OF(struct weight);

	if (scan_cgroup_sums(db, add_to_owner, &sums, err) < 0)
		return -1;
	return insert_weights(db, "INSERT INTO sample_totals VALUES (?, ?, ?)", &sums, err);
}

int fill_edge_contexts(sqlite3 *db, struct error *err)
{
	SCOPED(map_clear) struct map sums = MAP_OF(struct weight);

	if (rows_scan_samples(db, "NOT has_all_sums", add_to_context, &sums, err) < 0)
		return -1;
	return insert_weights(db, "INSERT INTO edge_contexts VALUES (?, ?, ?)", &sums, err);
}

struct series {
	struct weight total;
	uint64_t periods[]; /* by bucket */
};

struct timeline {
	int64_t nr_buckets;
	struct map lines;
	struct map series; /* by line */
	struct map by_owner; /* to a pointer into `series` */
};

static void timeline_release(struct timeline *timeline)
{
	map_clear(&timeline->lines);
	map_clear(&timeline->series);
	map_clear(&timeline->by_owner);
}

static void add_to_series(void *taker, const int64_t *values)
{
	struct timeline *timeline = taker;
	int64_t owner_key = values[SAMPLE_OWNER];
	struct series **series = map_get_u64(&timeline->by_owner, owner_key, NULL);

	if (!*series)
		*series =
			map_get_u64(&timeline->series, line_of(&timeline->lines, owner_key), NULL);
	weight_add(&(*series)->total, weight_of_sample(values));
	(*series)->periods[values[SAMPLE_BUCKET]] += values[SAMPLE_PERIOD];
}

static int insert_series(sqlite3_stmt *insert, const struct timeline *timeline,
			 const struct series *series, struct error *err)
{
	sqlite3_str *array = sqlite3_str_new(NULL);
	uint64_t peak = 0;

	for (int64_t i = 0; i < timeline->nr_buckets; i++) {
		sqlite3_str_appendf(array, i ? ",%llu" : "[%llu",
				    (unsigned long long)series->periods[i]);
		peak = MAX(peak, series->periods[i]);
	}
	sqlite3_str_appendall(array, "]");
	sqlite3_bind_text(insert, sqlite3_bind_parameter_count(insert), sqlite3_str_finish(array),
			  -1, sqlite3_free);
	return ROWS_INSERT(insert, err, *(const int64_t *)map_key(&timeline->series, series),
			   series->total.samples, series->total.period, peak);
}

int fill_line_series(sqlite3 *db, struct error *err)
{
	SCOPED(timeline_release)
	struct timeline timeline = { .lines = MAP_OF(int64_t),
				     .by_owner = MAP_OF(struct series *) };
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	int64_t is_counted;

	if (database_number(db, "SELECT nr_buckets FROM time_axis", &timeline.nr_buckets, err) ||
	    database_number(db, "SELECT is_counted FROM shown_event", &is_counted, err) ||
	    read_lines(db, &timeline.lines, err))
		return -1;
	timeline.series.value_size = sizeof(struct series) + timeline.nr_buckets * sizeof(uint64_t);
	if (is_counted ? rows_scan(db, "owner_key, bucket, 0, 0, value", "shown_counts",
				   add_to_series, &timeline, err) :
			 scan_cgroup_sums(db, add_to_series, &timeline, err))
		return -1;
	if (!(insert = database_prepare(db, "INSERT INTO line_series VALUES (?, ?, ?, ?, ?)", err)))
		return -1;
	map_for_each(struct series, series, &timeline.series)
		if (insert_series(insert, &timeline, series, err) < 0)
			return -1;
	return 0;
}

/* A key of sums. */
struct place {
	int64_t line, symbol_id;
};

struct ranking {
	struct map lines;
	struct map sums; /* from a place to its weight */
	struct map by_id, by_description; /* to the first symbol_id that was seen of a function */
	sqlite3_stmt *description;
	bool has_failed;
};

static void ranking_release(struct ranking *ranking)
{
	map_clear(&ranking->lines);
	map_clear(&ranking->sums);
	map_clear(&ranking->by_id);
	map_clear(&ranking->by_description);
	sqlite3_finalize(ranking->description);
}

static int64_t function_of(struct ranking *ranking, int64_t symbol_id)
{
	bool is_new;
	int64_t *function = map_get_u64(&ranking->by_id, symbol_id, &is_new);

	if (!is_new)
		return *function;
	sqlite3_bind_int64(ranking->description, 1, symbol_id);
	ranking->has_failed |= sqlite3_step(ranking->description) != SQLITE_ROW;

	const char *text = column_text(ranking->description, 0) ?: "";
	int64_t *first = map_get(&ranking->by_description, text, strlen(text), &is_new);

	sqlite3_reset(ranking->description);
	if (is_new)
		*first = symbol_id;
	return *function = *first;
}

static void add_to_function(void *taker, const int64_t *values)
{
	struct ranking *ranking = taker;
	struct place place = { line_of(&ranking->lines, values[0]),
			       function_of(ranking, values[1]) };

	weight_add(map_get(&ranking->sums, &place, sizeof(place), NULL),
		   (struct weight){ values[2], values[3] });
}

/* The period of the `limit`-th largest sum, found by bisection. 0 if there is no limit. */
static uint64_t least_period(const struct map *sums, int64_t limit)
{
	SCOPED(vector_release) VECTOR(uint64_t) periods = { 0 };
	uint64_t least = 0, all_bits = 0;

	map_for_each(struct weight, weight, sums)
		all_bits |= *vector_add(&periods, weight->period);
	for (uint64_t bit = 1ULL << 62; bit && limit > 0; bit >>= 1) {
		int64_t count = 0;

		for (size_t i = 0; bit <= all_bits && i < periods.len; i++)
			count += periods.items[i] >= (least | bit);
		if (count >= limit)
			least |= bit;
	}
	return least;
}

int fill_line_functions(sqlite3 *db, struct error *err)
{
	SCOPED(ranking_release)
	struct ranking ranking = {
		.lines = MAP_OF(int64_t),
		.sums = MAP_OF(struct weight),
		.by_id = MAP_OF(int64_t),
		.by_description = MAP_OF(int64_t),
	};
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	struct weight total = { 0 };
	int64_t limit;

	if (database_number(db, "SELECT \"limit\" FROM filters", &limit, err) ||
	    read_lines(db, &ranking.lines, err) ||
	    !(ranking.description =
		      database_prepare(db,
				       "SELECT json_array(symbol, function_start, dso, build_id) "
				       "FROM (SELECT 1) LEFT JOIN function_names ON symbol_id = ?",
				       err)) ||
	    rows_scan(db, "owner_key, symbol_id, samples, period_sum", "symbol_sums",
		      add_to_function, &ranking, err) ||
	    !(insert = database_prepare(
		      db, "INSERT INTO line_functions VALUES (?, nullif(?, 0), ?, ?, ?)", err)))
		return -1;
	if (ranking.has_failed)
		return fail(err, "the database is damaged; load the recordings again");

	uint64_t least = least_period(&ranking.sums, limit);

	map_for_each(struct weight, weight, &ranking.sums)
		weight_add(&total, *weight);
	map_for_each(struct weight, weight, &ranking.sums) {
		const struct place *place = map_key(&ranking.sums, weight);

		if (weight->period >= least &&
		    ROWS_INSERT(insert, err, place->line, place->symbol_id, weight->samples,
				weight->period, total.period) < 0)
			return -1;
	}
	return 0;
}
