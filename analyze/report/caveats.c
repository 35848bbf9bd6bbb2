#include "analyze/report/caveats.h"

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
	return more;
}

int caveats_print_other_events(const struct filters *filters, sqlite3 *db, struct error *err)
{
	AUTO_FREE char *message = NULL;

	if (filters_ask(filters, db,
			"SELECT 'this is ' || (SELECT name FROM main_events) ||"
			"  '; --event chooses another: ' || group_concat(name, ', ') "
			"FROM (SELECT DISTINCT name FROM selected_events"
			"  WHERE sample_count AND name != (SELECT name FROM main_events))",
			&message, err) < 0)
		return -1;
	if (message)
		notice("%s", message);
	return 0;
}
