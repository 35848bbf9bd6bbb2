#include "analyze/query/caveats.h"

#include "analyze/store/embedded.h"
#include "base/diagnostics.h"

enum { MAX_LINES = 3 };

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

void caveats_release(struct caveats *caveats)
{
	map_for_each(char *, name, &caveats->names)
		free(*name);
	map_clear(&caveats->names);
}

/* Runs a file of schema/caveats/, whose rows are a name and a line. */
static int gather(struct caveats *caveats, const struct filters *filters, sqlite3 *db,
		  const char *file, struct error *err)
{
	AUTO_FREE char *path = xasprintf("schema/caveats/%s.sql", file);
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = filters_prepare(filters, db, embedded_text(path), err);
	int more = -1;

	while (rows && (more = database_step(rows, err)) > 0) {
		const char *line = column_text(rows, 1);
		char **name = map_get(&caveats->names, line, strlen(line), NULL);

		*name = *name ?: xstrdup(column_text(rows, 0));
	}
	return more;
}

static int gather_diagnostics(struct caveats *caveats, const struct filters *given, sqlite3 *db,
			      const char *affects, struct error *err)
{
	SCOPED(filters_release)
	struct filters filters = { .parameters = parameters_copy(&given->parameters) };
	AUTO_FREE char *has_doubts = NULL, *narrowed = NULL;

	parameters_set_text(&filters.parameters, "affects", affects);
	if (filters_take_part(given) &&
	    filters_ask(
		    &filters, db,
		    "SELECT 1 FROM selected_recordings CROSS JOIN diagnostics USING (recording_id) "
		    "WHERE affects IN ('symbols', 'cgroups') AND instr(:affects, affects)",
		    &has_doubts, err) < 0)
		return -1;
	if (has_doubts && filters_ask(&filters, db, embedded_text("schema/caveats/narrowed.sql"),
				      &narrowed, err) < 0)
		return -1;
	if (narrowed)
		parameters_set_text(&filters.parameters, "narrowed", narrowed);
	return gather(caveats, &filters, db, "diagnostics", err);
}

int caveats_gather(struct caveats *caveats, const struct filters *filters, sqlite3 *db,
		   const char *affects, struct error *err)
{
	bool has_counts = strstr(affects, AFFECTS_COUNTS);

	if ((strstr(affects, CAVEAT_WHY) && gather(caveats, filters, db, "why", err) < 0) ||
	    gather(caveats, filters, db, "overlaps", err) < 0 ||
	    (strstr(affects, CAVEAT_STACKS) &&
	     gather(caveats, filters, db, "short_stacks", err) < 0) ||
	    gather_diagnostics(caveats, filters, db, affects, err) < 0)
		return -1;
	if (has_counts && strstr(affects, AFFECTS_SAMPLES) &&
	    gather(caveats, filters, db, "wider_counts", err) < 0)
		return -1;
	return has_counts && time_window_is_set(&filters->window) ?
		       gather(caveats, filters, db, "cut_counts", err) :
		       0;
}

void caveats_say(const struct caveats *caveats)
{
	size_t count = caveats->names.len, in_full = count > MAX_LINES ? MAX_LINES - 1 : count;
	AUTO_FREE char *rest = NULL;
	size_t said = 0;

	map_for_each(char *, name, &caveats->names) {
		if (said++ < in_full) {
			notice("%s", (const char *)map_key(&caveats->names, name));
			continue;
		}

		AUTO_FREE char *before = rest;

		rest = before ? xasprintf("%s, %s", before, *name) : xstrdup(*name);
	}
	if (rest)
		notice("%zu more warnings, which 'cganalyze report health' explains: %s",
		       count - in_full, rest);
}

int caveats_print(const struct filters *filters, sqlite3 *db, const char *affects,
		  struct error *err)
{
	SCOPED(caveats_release) struct caveats caveats = NO_CAVEATS;

	if (caveats_gather(&caveats, filters, db, affects, err) < 0)
		return -1;
	caveats_say(&caveats);
	return 0;
}

int caveats_print_other_events(const struct filters *filters, sqlite3 *db, struct error *err)
{
	return tell(filters, db,
		    "SELECT 'this shows ' || (SELECT name FROM main_events) ||"
		    "  '; --event chooses another: ' || group_concat(name, ', ') "
		    "FROM (SELECT DISTINCT name FROM selected_events"
		    "  WHERE sample_count AND name != (SELECT name FROM main_events))",
		    err);
}

int caveats_print_unsampled_event(const struct filters *filters, sqlite3 *db, struct error *err)
{
	return tell(filters, db,
		    "SELECT :event || ' was counted but not sampled; cgrec -e samples it' "
		    "WHERE :event NOT NULL AND NOT EXISTS (SELECT 1 FROM selected_events)",
		    err);
}
