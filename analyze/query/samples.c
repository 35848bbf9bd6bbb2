/*
 * SQLite hands each sample to an aggregate function, which costs much less than a row of results.
 * What samples share is looked up when the first of them comes. Most ranges of samples are taken
 * whole or not at all for each context, and those are read without the view and its joins.
 */
#include "analyze/query/samples.h"

#include "base/text.h"

#define TAKE_SAMPLE "cganalyze_take_sample"
#define UNTIMED_COLUMNS "context_id, stack_id, period"
#define TIMED_COLUMNS UNTIMED_COLUMNS ", axis_ns, cpu, sleep_from_axis_ns, sleep_to_axis_ns"

#define IS_WHOLE_RANGE "is_plain AND NOT is_cut"

enum { CONTEXT_ID, STACK_ID, PERIOD, AXIS_NS, CPU, SLEEP_FROM_NS, SLEEP_TO_NS };

struct scan {
	struct sample_reader *reader;
	sqlite3_stmt *context_by_id, *owner_by_key;
	struct map event_indexes; /* from an event_key to its place in reader->events */
	sample_taker *take;
	void *taker;
	bool skips_sleeps;
};

static void scan_release(struct scan *scan)
{
	sqlite3_finalize(scan->context_by_id);
	sqlite3_finalize(scan->owner_by_key);
	map_clear(&scan->event_indexes);
}

void sample_reader_release(struct sample_reader *reader)
{
	vector_release(&reader->events);
	map_clear(&reader->texts);
	map_clear(&reader->owners);
	map_clear(&reader->contexts);
}

static const char *keep_text(struct scan *scan, sqlite3_stmt *row, int column)
{
	const char *text = column_text(row, column);

	return text ? map_intern(&scan->reader->texts, text) : NULL;
}

static uint32_t index_of_event(struct sample_reader *reader, struct sample_event event)
{
	vector_for_each(known, &reader->events)
		if (known->name == event.name && known->unit == event.unit)
			return known - reader->events.items;
	vector_add(&reader->events, event);
	return reader->events.len - 1;
}

static int read_events(struct scan *scan, sqlite3 *db, const struct filters *filters,
		       bool takes_all, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(
		filters, db,
		"SELECT event_key, name, unit, event_key IN (SELECT event_key FROM main_events) AS is_main"
		" FROM selected_events WHERE sample_count ORDER BY is_main DESC, event_index, recording_id",
		err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0) {
		struct sample_event event = { keep_text(scan, rows, 1), keep_text(scan, rows, 2) };

		if (takes_all || sqlite3_column_int(rows, 3))
			*(uint32_t *)map_get_u64(&scan->event_indexes,
						 sqlite3_column_int64(rows, 0), NULL) =
				index_of_event(scan->reader, event);
	}
	return status;
}

static bool look_up(sqlite3_stmt *by_id, int64_t id)
{
	sqlite3_reset(by_id);
	sqlite3_bind_int64(by_id, 1, id);
	return sqlite3_step(by_id) == SQLITE_ROW;
}

#define OWNER_BY_KEY                                                                          \
	"SELECT o.is_idle, g.cgroup_id NOT NULL, o.host, g.path, coalesce(g.label, o.label)," \
	"  g.systemd_unit, g.container_id, coalesce(g.container, g.container_label),"         \
	"  coalesce(g.pod, g.pod_label), g.namespace "                                        \
	"FROM _owner AS o LEFT JOIN _owner AS g ON g.owner_key = o.cgroup_uid WHERE o.owner_key = ?"

static const struct sample_owner *owner_of(struct scan *scan, int64_t key)
{
	bool added;
	struct sample_owner *owner = map_get_u64(&scan->reader->owners, key, &added);
	sqlite3_stmt *row = scan->owner_by_key;
	const char **texts[] = { &owner->host,	       &owner->path,	     &owner->label,
				 &owner->systemd_unit, &owner->container_id, &owner->container,
				 &owner->pod,	       &owner->namespace };

	if (!added)
		return owner;
	if (!look_up(row, key))
		return NULL;
	owner->key = key;
	owner->is_idle = sqlite3_column_int(row, 0);
	owner->has_cgroup = sqlite3_column_int(row, 1);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = keep_text(scan, row, 2 + i);
	return owner;
}

#define CONTEXT_BY_ID                                                                            \
	"SELECT owner_key, comm, coalesce(pid, -1), coalesce(tid, -1), event_key, usual_period," \
	"  owner_key IN (SELECT owner_key FROM selected_owners) FROM _context WHERE context_id = ?"

/* NULL if the database lacks it. One that the filters leave out has no owner. */
static struct sample_context *context_of(struct scan *scan, int64_t id)
{
	bool added;
	struct sample_context *context = map_get_u64(&scan->reader->contexts, id, &added);
	sqlite3_stmt *row = scan->context_by_id;

	if (!added)
		return context;
	if (!look_up(row, id))
		return NULL;

	uint32_t *event = map_find_u64(&scan->event_indexes, sqlite3_column_int64(row, 4));

	if (!event || !sqlite3_column_int(row, 6))
		return context;
	*context = (struct sample_context){
		.owner = owner_of(scan, sqlite3_column_int64(row, 0)),
		.comm = keep_text(scan, row, 1),
		.pid = sqlite3_column_int(row, 2),
		.tid = sqlite3_column_int(row, 3),
		.event = *event,
		.usual_period = sqlite3_column_int64(row, 5),
		.is_of_sleeps = text_equal(scan->reader->events.items[*event].name, "offcpu-time"),
	};
	return context->owner ? context : NULL;
}

static int64_t value_or(sqlite3_value *value, int64_t if_null)
{
	return sqlite3_value_type(value) == SQLITE_NULL ? if_null : sqlite3_value_int64(value);
}

static void take_sample(sqlite3_context *call, int count, sqlite3_value **values)
{
	struct scan *scan = sqlite3_user_data(call);
	struct sample_context *context = context_of(scan, sqlite3_value_int64(values[CONTEXT_ID]));

	if (!context) {
		sqlite3_result_error(call, "the database is damaged; load the recordings again",
				     -1);
		return;
	}
	if (!context->owner || (context->is_of_sleeps && scan->skips_sleeps))
		return;

	struct selected_sample sample = {
		.context = context,
		.stack_id = sqlite3_value_int64(values[STACK_ID]),
		.period = value_or(values[PERIOD], context->usual_period),
		.time_ns = count > AXIS_NS ? value_or(values[AXIS_NS], NO_TIME) : NO_TIME,
		.cpu = count > CPU ? value_or(values[CPU], -1) : -1,
	};

	if (count > SLEEP_TO_NS)
		sample.time_ns = value_or(values[SLEEP_TO_NS], sample.time_ns);
	sample.start_ns = count > SLEEP_FROM_NS ? value_or(values[SLEEP_FROM_NS], sample.time_ns) :
						  sample.time_ns;
	scan->take(scan->taker, &sample);
}

static void end_samples(sqlite3_context *call)
{
	sqlite3_result_null(call);
}

static int run(sqlite3 *db, const struct filters *filters, const char *sql, struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *all = filters_prepare(filters, db, sql, err);

	return !all || database_step(all, err) < 0 ? -1 : 0;
}

#define ROWS_OF_ALL_EVENTS \
	"(SELECT * FROM ranged_samples WHERE event_key IN (SELECT event_key FROM selected_events))"

static int run_scan(struct scan *scan, sqlite3 *db, const struct filters *filters,
		    unsigned int choice, struct error *err)
{
	bool is_ordered = (choice & IN_TIME_ORDER) == IN_TIME_ORDER;
	const char *columns = choice & WITH_TIMES ? TIMED_COLUMNS : UNTIMED_COLUMNS;
	/* Without a LIMIT, SQLite drops the order of an aggregate's input. */
	AUTO_FREE char *from_view =
		xasprintf("SELECT " TAKE_SAMPLE "(%s) FROM (SELECT %s FROM %s %s)", columns,
			  columns, choice & ALL_EVENTS ? ROWS_OF_ALL_EVENTS : "main_rows",
			  is_ordered ? "ORDER BY axis_ns, sample_id LIMIT -1" :
				       "WHERE range_id IN (SELECT rowid FROM sample_ranges"
				       "  WHERE NOT (" IS_WHOLE_RANGE "))");
	AUTO_FREE char *from_table = xasprintf(
		"SELECT " TAKE_SAMPLE "(" UNTIMED_COLUMNS "%s) FROM %s "
		"CROSS JOIN _sample ON sample_id BETWEEN first_id AND last_id WHERE " IS_WHOLE_RANGE,
		choice & WITH_TIMES ? ", time_ns + offset_ns, cpu" : "",
		choice & ALL_EVENTS ? "sample_ranges" : "main_ranges");

	if (!(scan->context_by_id = filters_prepare(filters, db, CONTEXT_BY_ID, err)) ||
	    !(scan->owner_by_key = database_prepare(db, OWNER_BY_KEY, err)) ||
	    run(db, filters, from_view, err) < 0)
		return -1;
	scan->skips_sleeps = true; /* they have ranges of their own */
	return is_ordered ? 0 : run(db, filters, from_table, err);
}

int samples_read(struct sample_reader *reader, sqlite3 *db, const struct filters *filters,
		 unsigned int choice, sample_taker *take, void *taker, struct error *err)
{
	struct scan scan = {
		.reader = reader, .event_indexes = MAP_OF(uint32_t), .take = take, .taker = taker
	};

	map_clear(&reader->contexts); /* other filters may leave other ones */

	int status = read_events(&scan, db, filters, choice & ALL_EVENTS, err);

	if (status == 0 &&
	    sqlite3_create_function(db, TAKE_SAMPLE, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &scan,
				    NULL, take_sample, end_samples) != SQLITE_OK)
		status = fail_sqlite(err, db);
	if (status == 0)
		status = run_scan(&scan, db, filters, choice, err);
	scan_release(&scan);
	sqlite3_create_function(db, TAKE_SAMPLE, -1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
	return status;
}
