#include "analyze/commands/report/run.h"

#include "analyze/commands/sql/script.h"
#include "analyze/query/catalog.h"
#include "analyze/query/caveats.h"
#include "analyze/query/functions.h"
#include "analyze/query/inspection.h"
#include "analyze/query/selections.h"
#include "analyze/query/sql_text.h"
#include "analyze/store/schema.h"
#include "base/diagnostics.h"
#include "base/text.h"

struct run {
	const struct report *report;
	sqlite3 *db;
	struct filters filters; /* the report's, settled against this database */
	struct inspection inspection;
};

static struct run run_of(const struct report *report)
{
	return (struct run){
		.report = report,
		.filters = { parameters_copy(&report->filters.parameters), report->filters.window },
		.inspection = NO_INSPECTION,
	};
}

static void run_release(struct run *run)
{
	inspection_release(&run->inspection);
	filters_release(&run->filters);
	sqlite3_close_v2(run->db);
}

static int refuse_parameter(const struct run *run, const char *name, struct error *err)
{
	static const struct {
		const char *parameter, *option;
	} options[] = {
		{ "by", "--by" },	  { "symbol", "a function" },
		{ "cgroup", "--cgroup" }, { "cgroup_glob", "--cgroup-glob" },
		{ "event", "--event" },	  { "recording", "--recording" },
		{ "from_ns", "--from" },  { "to_ns", "--to" },
		{ "tree", "--tree" },
	};
	const char *word = text_equal(name, "symbol") ? filters_text(&run->filters, name) : NULL;

	if (word && access(word, F_OK) == 0)
		return fail_usage(
			err,
			"report %s does not take a file; run 'cganalyze load %s' first, or put -d before a database",
			run->report->name, word);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (text_equal(name, options[i].parameter))
			return fail_usage(err, "report %s does not take %s; leave it out",
					  run->report->name, options[i].option);
	return fail_usage(err, "report %s does not take --param %s: its query has no :%s",
			  run->report->name, name, name);
}

/* What the query would ignore must not look as if it had been applied. --limit always works. */
static int check_parameters(const struct run *run, struct error *err)
{
	const struct map *given = &run->filters.parameters.by_name;
	const char *event = filters_text(&run->filters, "event");
	const char *only_event = run->report->layout.event;

	map_for_each(struct parameter, parameter, given) {
		const char *name = map_key(given, parameter);

		if (!run->inspection.is_whole || inspection_takes(&run->inspection, name) ||
		    text_equal(name, "limit") || (only_event && text_equal(name, "event")))
			continue;
		if (!text_equal(name, "frames"))
			return refuse_parameter(run, name, err);
		notice("--frames has no effect on report %s, which reads no stacks",
		       run->report->name);
	}
	if (event && only_event && !text_equal(event, only_event))
		return fail_usage(err, "report %s always shows the event %s; leave --event out",
				  run->report->name, only_event);
	return 0;
}

static sqlite3 *open_empty(struct error *err)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;

	if (sqlite3_open(":memory:", &db) != SQLITE_OK) {
		fail_sqlite(err, db);
		return NULL;
	}
	return schema_create(db, err) < 0 ? NULL : TAKE(db);
}

/* Without a database there is nothing to check the filters against. */
static int start(struct run *run, const char *database, struct error *err)
{
	struct filters *filters = &run->filters;

	run->db = database ? database_open(database, DATABASE_READ, err) : open_empty(err);
	/* One transaction, so that a load or drop beside us cannot come between tables. */
	if (!run->db || functions_add(run->db, err) < 0 || database_run(run->db, "BEGIN", err) < 0)
		return -1;
	if (database ? filters_check(filters, run->db, err) :
		       filters_place_window(filters, run->db, err) ||
			       filters_apply(filters, run->db, err))
		return -1;
	if (inspection_make(&run->inspection, run->db, sql_text_start(run->report->sql),
			    &filters->parameters, err) < 0)
		return -1;
	if (!catalog_has(run->report->name) &&
	    selections_warn_of_namesakes(run->db, run->report->sql, err) < 0)
		return -1;
	return check_parameters(run, err);
}

static bool lacks_function(const struct run *run)
{
	return inspection_takes(&run->inspection, "symbol") &&
	       !text_equal(run->report->layout.optional, "symbol") &&
	       !filters_text(&run->filters, "symbol") &&
	       !inspection_sets(&run->inspection, "symbol");
}

static int explain_emptiness(struct run *run, struct error *err)
{
	const struct filters *filters = &run->filters;
	AUTO_FREE char *reason = NULL;

	parameters_set_integer(&run->filters.parameters, "of_counts",
			       inspection_reads(&run->inspection, "counter_sums"));
	if (filters_ask(
		    filters, run->db,
		    "SELECT CASE"
		    "  WHEN NOT EXISTS (SELECT 1 FROM recordings) THEN 'the database has no recordings'"
		    "  WHEN NOT EXISTS (SELECT 1 FROM selected_recordings)"
		    "    THEN 'nothing was recorded at that time; ' || iif(:recording IS NULL,"
		    "      'see ''cganalyze report recordings''', 'with --recording, seconds count from its start')"
		    "  WHEN :event NOT NULL AND NOT EXISTS (SELECT 1 FROM selected_events) AND NOT :of_counts"
		    "    THEN :event || ' was counted but not sampled; see ''cganalyze report counts'''"
		    "  WHEN :symbol NOT NULL AND :symbol NOT IN (SELECT shown_name FROM function_names)"
		    "    THEN 'no stack has this function; did you mean ' || (SELECT group_concat(name, ' or ')"
		    "      FROM (SELECT DISTINCT name FROM _symbol WHERE instr(lower(name), lower(:symbol))"
		    "        ORDER BY length(name), name LIMIT 3)) || '?' "
		    "END",
		    &reason, err) < 0)
		return -1;

	bool is_narrowed = filters_take_part(filters) || filters_text(filters, "event") ||
			   filters_text(filters, "frames");
	const char *usual_reason = run->report->layout.empty ?: "the query returned none";

	notice("no rows: %s%s", !reason && is_narrowed ? "nothing matches the filters, or " : "",
	       reason ?: usual_reason);
	return 0;
}

static int print_caveats(const struct run *run, bool has_rows, struct error *err)
{
	const struct layout *layout = &run->report->layout;
	bool shows_main_event = inspection_reads(&run->inspection, "main_events") &&
				!layout->event &&
				(!layout->columns.len || layout_column(layout, "event"));

	if (has_rows && shows_main_event && !inspection_reads(&run->inspection, "shown_event") &&
	    caveats_print_unsampled_event(&run->filters, run->db, err) < 0)
		return -1;
	if (shows_main_event && caveats_print_other_events(&run->filters, run->db, err) < 0)
		return -1;
	if (text_equal(layout->affects, AFFECTS_NOTHING))
		return 0;
	return caveats_print(&run->filters, run->db,
			     layout->affects ?: AFFECTS_SAMPLES " " AFFECTS_CGROUPS, err);
}

int report_print(const struct report *report, const char *database, struct error *err)
{
	SCOPED(run_release) struct run run = run_of(report);
	struct script script = {
		.parameters = &run.filters.parameters,
		.output = { .format = report->output.format, .layout = &report->layout },
		.has_selections = true,
		.file = report->name,
	};
	uint64_t stop = output_settle_limit(&script.output, &run.filters.parameters);

	if (start(&run, database, err) < 0)
		return -1;
	if (lacks_function(&run))
		return fail_usage(
			err,
			"name a function, as in 'cganalyze report %s main'; 'cganalyze report symbols' lists them",
			report->name);
	script.db = run.db;

	int64_t rows = script_run(&script, report->sql, err);

	if (rows < 0 || (!rows && explain_emptiness(&run, err) < 0))
		return -1;
	output_mention_stop(stop, rows);
	return print_caveats(&run, rows, err);
}

int report_print_sql(const struct report *report, const char *database, struct error *err)
{
	SCOPED(run_release) struct run run = run_of(report);

	if (!filters_limit(&run.filters))
		parameters_set_integer(&run.filters.parameters, "limit", -1);
	if (start(&run, database, err) < 0)
		return -1;

	AUTO_FREE char *filters = selections_filters_sql(run.db, &run.filters.parameters, err);

	if (!filters)
		return -1;
	printf("%.*s", (int)(sql_text_start(report->sql) - report->sql), report->sql);
	if (inspection_reads(&run.inspection, "filters"))
		printf("\n%s\n", filters);
	fputs(run.inspection.text.items, stdout);
	return 0;
}
