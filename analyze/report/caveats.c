#include "analyze/report/caveats.h"

#include "base/diagnostics.h"

/* Prints the query's answer, if it has one. */
static int tell(const struct filters *filters, sqlite3 *db, const char *sql, struct error *err)
{
	AUTO_FREE char *message = NULL;

	if (filters_ask(filters, db, sql, &message, err) < 0)
		return -1;
	if (message)
		notice("%s", message);
	return 0;
}

static const char wider_than_samples[] =
	"SELECT 'the samples are of the recorded processes only, but counts cover whole cgroups' "
	"FROM recordings CROSS JOIN selected_recordings USING (recording_id) "
	"WHERE per_process AND recording_id IN (SELECT recording_id FROM counters)";

static const char cut_by_window[] =
	"SELECT 'counts are estimates where --from or --to cuts an interval; cgrec --interval sets its length' "
	"WHERE coalesce(:from_ns, :to_ns) IS NOT NULL AND EXISTS ("
	"  SELECT 1 FROM selected_recordings AS r CROSS JOIN counts AS n USING (recording_id)"
	"  WHERE n.start_ns < r.from_ns AND r.from_ns < n.end_ns"
	"    OR n.start_ns < r.to_ns AND r.to_ns < n.end_ns)";

int caveats_print(const struct filters *filters, sqlite3 *db, const char *affects,
		  struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(
		filters, db,
		"SELECT printf('%s%s (%s: %,d%s)', :source || ': ', detail, name, total(count), CASE"
		"  WHEN count(*) > 1 THEN printf(' in %d recordings', count(*))"
		"  WHEN (SELECT count(*) FROM recordings) > 1"
		"    THEN printf(' in recording %d', min(recording_id)) END) "
		"FROM diagnostics "
		"WHERE recording_id IN (SELECT recording_id FROM selected_recordings)"
		"  AND instr(' all ' || :affects || ' ', ' ' || affects || ' ') "
		"GROUP BY name ORDER BY min(rowid)",
		err);
	int more;

	if (!rows)
		return -1;
	sqlite3_bind_text(rows, sqlite3_bind_parameter_index(rows, ":affects"), affects, -1,
			  SQLITE_STATIC);
	while ((more = database_step(rows, err)) > 0)
		notice("warning: %s", column_text(rows, 0));
	if (more < 0 || !strstr(affects, AFFECTS_COUNTS))
		return more;
	if (strstr(affects, AFFECTS_SAMPLES) && tell(filters, db, wider_than_samples, err) < 0)
		return -1;
	return tell(filters, db, cut_by_window, err);
}

int caveats_print_other_events(const struct filters *filters, sqlite3 *db, struct error *err)
{
	return tell(filters, db,
		    "SELECT 'this is ' || (SELECT name FROM main_events) ||"
		    "  '; --event chooses another: ' || group_concat(name, ', ') "
		    "FROM (SELECT DISTINCT name FROM selected_events"
		    "  WHERE sample_count AND name != (SELECT name FROM main_events))",
		    err);
}

int caveats_print_unsampled_event(const struct filters *filters, sqlite3 *db, struct error *err)
{
	return tell(filters, db,
		    "SELECT :event || ' was counted but not sampled; cgrec -e samples it' "
		    "WHERE :event NOT IN (SELECT name FROM selected_events)",
		    err);
}
