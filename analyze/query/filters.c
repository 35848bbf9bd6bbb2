#include "analyze/query/filters.h"

#include "analyze/query/selections.h"
#include "base/text.h"

#define FRAME_KINDS "user|kernel|native|python|java"

const struct option_row filter_options[] = {
	OPTION_HEADING("Filters"),
	OPTION(FILTER_CGROUP, "cgroup", "CGROUP",
	       "This cgroup and those below it. Give its path, or a name that a report shows: a "
	       "container, pod, namespace or unit. A container's id or a pod's uid may be "
	       "shortened. #ID is that one cgroup alone."),
	OPTION(FILTER_CGROUP_GLOB, "cgroup-glob", "PATTERN",
	       "Cgroups whose path or label matches, as in '*nginx*'."),
	OPTION(FILTER_EVENT, "event", "EVENT", "Only this event."),
	OPTION(FILTER_RECORDING, "recording", "RECORDING", "Only the recording with this id."),
	OPTION(FILTER_FRAMES, "frames", FRAME_KINDS,
	       "Keep only these frames of each stack, and only the samples that have one."),
	OPTION(FILTER_FROM, "from", "TIME", "Start at TIME: " TIME_OPTION_HELP "."),
	OPTION(FILTER_TO, "to", "TIME", "End just before TIME."),
	OPTION(FILTER_LIMIT, "limit", "N", "At most N rows; 0 for all."),
	{ 0 },
};

void filters_release(struct filters *filters)
{
	parameters_release(&filters->parameters);
}

const char *filters_text(const struct filters *filters, const char *name)
{
	const struct parameter *parameter = parameters_find(&filters->parameters, name);

	return parameter ? parameter->text : NULL;
}

uint64_t filters_limit(const struct filters *filters)
{
	const struct parameter *limit = parameters_find(&filters->parameters, "limit");

	return limit && limit->integer > 0 ? limit->integer : 0;
}

bool filters_take_part(const struct filters *filters)
{
	return filters_text(filters, "cgroup") || filters_text(filters, "cgroup_glob") ||
	       time_window_is_set(&filters->window);
}

static int parse_text(struct filters *filters, const char *name, const char *option,
		      const char *value, struct error *err)
{
	if (!*value)
		return fail_usage(err, "%s needs a value that is not empty", option);
	if (filters_text(filters, name))
		return fail_usage(err, "%s can be given only once", option);
	parameters_set_text(&filters->parameters, name, value);
	return 0;
}

static int parse_number(struct filters *filters, const char *name, const char *value,
			int64_t for_zero, struct error *err)
{
	uint64_t number;

	if (!text_to_u64(value, &number) || number >= INT64_MAX)
		return fail_usage(err, "--%s takes a whole number, not '%s'", name, value);
	parameters_set_integer(&filters->parameters, name, number ? (int64_t)number : for_zero);
	return 0;
}

static int parse_frames(struct filters *filters, const char *value, struct error *err)
{
	static const char *const kinds[] = { "user", "kernel", "native", "python", "java" };
	int kind = option_choice("--frames", value, FRAME_KINDS, err);

	return kind < 0 ? -1 : parse_text(filters, "frames", "--frames", kinds[kind], err);
}

int filters_parse(struct filters *filters, int option, const char *value, struct error *err)
{
	switch (option) {
	case FILTER_CGROUP:
		return parse_text(filters, "cgroup", "--cgroup", value, err);
	case FILTER_CGROUP_GLOB:
		return parse_text(filters, "cgroup_glob", "--cgroup-glob", value, err);
	case FILTER_EVENT:
		return parse_text(filters, "event", "--event", value, err);
	case FILTER_RECORDING:
		if (filters_text(filters, "recording"))
			return fail_usage(err, "--recording can be given only once");
		return parse_number(filters, "recording", value, 0, err);
	case FILTER_LIMIT:
		return parse_number(filters, "limit", value, -1, err); /* SQL's "no limit" */
	case FILTER_FRAMES:
		return parse_frames(filters, value, err);
	case FILTER_FROM:
		return time_option_parse(value, &filters->window.from, err);
	default:
		return time_option_parse(value, &filters->window.to, err);
	}
}

int filters_apply(const struct filters *filters, sqlite3 *db, struct error *err)
{
	return selections_reset(db, &filters->parameters, err);
}

sqlite3_stmt *filters_prepare(const struct filters *filters, sqlite3 *db, const char *sql,
			      struct error *err)
{
	sqlite3_stmt *statement;

	if (selections_prepare(db, sql, &statement, NULL, NULL, err) < 0)
		return NULL;
	parameters_bind(&filters->parameters, statement);
	return statement;
}

int filters_ask(const struct filters *filters, sqlite3 *db, const char *sql, char **answer,
		struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *row = filters_prepare(filters, db, sql, err);
	int found = row ? database_step(row, err) : -1;

	*answer = found > 0 && column_text(row, 0) ? xstrdup(column_text(row, 0)) : NULL;
	return found < 0 ? -1 : 0;
}

/* Fails with the query's answer as the message, if it has one. */
static int refuse_if(const struct filters *filters, sqlite3 *db, const char *sql, struct error *err)
{
	AUTO_FREE char *objection = NULL;

	if (filters_ask(filters, db, sql, &objection, err) < 0)
		return -1;
	return objection ? fail(err, "%s", objection) : 0;
}

static int check_recording(const struct filters *filters, sqlite3 *db, struct error *err)
{
	return refuse_if(
		filters, db,
		"SELECT printf('there is no recording %d; the database has %s', :recording,"
		"  coalesce(group_concat(printf('%d (%s)', recording_id, file), ', '), 'none')) "
		"FROM recordings HAVING NOT total(recording_id = :recording)",
		err);
}

#define EVENT_NAMES                                                                               \
	"WITH names AS (SELECT DISTINCT name FROM ("                                              \
	"  SELECT recording_id, name FROM events WHERE sample_count OR name = :event"             \
	"  UNION ALL SELECT recording_id, whole_name FROM events JOIN hybrid_events USING (name)" \
	"  UNION ALL SELECT recording_id, event FROM counters"                                    \
	") WHERE recording_id = coalesce(:recording, recording_id)) "

/* `cycles` may stand for `cycles:P` or `cycles/freq=99/`, where that leaves no doubt. */
static int check_event(struct filters *filters, sqlite3 *db, struct error *err)
{
	AUTO_FREE char *name = NULL;

	/* This usual case need not list the events of all recordings. */
	if (filters_ask(filters, db,
			"SELECT name FROM (SELECT recording_id, name FROM events"
			"  UNION ALL SELECT recording_id, event FROM counters) "
			"WHERE name = :event AND recording_id = coalesce(:recording, recording_id)",
			&name, err) < 0)
		return -1;
	if (!name &&
	    filters_ask(filters, db,
			EVENT_NAMES "SELECT name FROM names WHERE name = :event UNION ALL "
				    "SELECT max(name) FROM names "
				    "WHERE lower(substr(name || ':', 1, length(trim(:event)) + 1))"
				    "  IN (lower(trim(:event)) || ':', lower(trim(:event)) || '/') "
				    "HAVING count(*) = 1",
			&name, err) < 0)
		return -1;
	if (!name)
		return refuse_if(filters, db,
				 EVENT_NAMES
				 "SELECT printf('there is no event ''%s''; the events are: %s',"
				 "  :event, coalesce(group_concat(name, ', '), 'none')) FROM names",
				 err);
	parameters_set_text(&filters->parameters, "event", name);
	return 0;
}

/* Without doubled and trailing slashes, which no cgroup's path has. */
static char *tidy_path(const char *path)
{
	char *tidy = xstrdup(path), *end = tidy;

	for (const char *c = path; *c; c++)
		if (*c != '/' || (c[1] != '/' && (c[1] || end == tidy)))
			*end++ = *c;
	*end = '\0';
	return tidy;
}

/* The path as it may have been meant: without the blanks of a paste, or the mount point. */
static char *second_guess(const char *path)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup/perf_event",
					      "/sys/fs/cgroup" };
	const char *start = path + strspn(path, " \t");

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		const char *inside = text_after(start, mounts[i]);

		if (inside && (*inside == '/' || !*inside))
			start = *inside ? inside : "/";
	}

	size_t len = strlen(start);

	while (len && strchr(" \t\r\n", start[len - 1]))
		len--;

	AUTO_FREE char *trimmed = xstrndup(start, len);

	return tidy_path(trimmed);
}

/* The container ids and pod uids that begin with :cgroup, which may be as kubectl prints it. */
#define IDS_WITH_PREFIX                                                                   \
	"WITH given (prefix) AS (SELECT replace(lower(iif(instr(:cgroup, ':/'),"          \
	"  substr(:cgroup, instr(:cgroup, ':/') + 2), :cgroup)), '_', '-')),"             \
	"ids (id) AS (SELECT container_id FROM _owner UNION SELECT pod_uid FROM _owner)," \
	"found AS (SELECT id FROM given, ids WHERE length(prefix) >= 4 AND instr(id, prefix) = 1) "

#define IN_RECORDING                          \
	"(:recording IS NULL OR owner_key IN" \
	"  (SELECT cgroup_uid FROM cgroups WHERE recording_id = :recording))"

/* Tries a spelling of --cgroup, which may be NULL. Returns 1 if a cgroup matches, 0 or -1. */
static int try_cgroup(struct filters *filters, sqlite3 *db, const char *spelling, struct error *err)
{
	AUTO_FREE char *found = NULL;

	if (spelling)
		parameters_set_text(&filters->parameters, "cgroup", spelling);
	if (filters_apply(filters, db, err) < 0 ||
	    filters_ask(filters, db, "SELECT 1 FROM matching_owners WHERE " IN_RECORDING, &found,
			err) < 0)
		return -1;
	return found != NULL;
}

static int check_cgroups(struct filters *filters, sqlite3 *db, struct error *err)
{
	const char *given = filters_text(filters, "cgroup");
	AUTO_FREE char *first = given ? tidy_path(given) : NULL;
	AUTO_FREE char *second = given ? second_guess(given) : NULL;
	AUTO_FREE char *whole_id = NULL;
	int found = try_cgroup(filters, db, first, err);

	if (!found && second)
		found = try_cgroup(filters, db, second, err);
	if (!found &&
	    (refuse_if(filters, db,
		       IDS_WITH_PREFIX
		       "SELECT printf('%d ids begin with %s; give more of the one that you mean',"
		       "  count(*), :cgroup) FROM found HAVING count(*) > 1",
		       err) < 0 ||
	     filters_ask(filters, db, IDS_WITH_PREFIX "SELECT id FROM found", &whole_id, err) < 0))
		return -1;
	if (whole_id)
		found = try_cgroup(filters, db, whole_id, err);
	if (found)
		return found < 0 ? -1 : 0;
	return refuse_if(
		filters, db,
		"SELECT iif(count(*) = 0,"
		"  'there are no cgroups to select from: record with cgrec, or perf record --all-cgroups',"
		"  printf('no cgroup matches %s; %s',"
		"    coalesce(quote(:cgroup || '') || iif(:cgroup || :cgroup_glob IS NULL, NULL,"
		"      ' and ' || quote(:cgroup_glob)), quote(coalesce(:cgroup, :cgroup_glob))),"
		"    coalesce('did you mean ' || min(label) FILTER (WHERE instr(lower(path || ' ' || label),"
		"      lower(trim(coalesce(:cgroup, :cgroup_glob), '/*')))) || '?',"
		"      '''cganalyze report tree'' shows those that ran'))) "
		"FROM _owner WHERE cgroup_id NOT NULL AND " IN_RECORDING,
		err);
}

int filters_place_window(struct filters *filters, sqlite3 *db, struct error *err)
{
	const struct time_window *window = &filters->window;
	int64_t from_ns, to_ns;

	if (!time_window_is_set(window))
		return 0;
	if (time_window_needs_wall_clock(window) &&
	    refuse_if(
		    filters, db,
		    "SELECT printf('recording %d (%s) has no wall-clock time: give seconds since the start,"
		    " or record with cgrec or perf record -k monotonic', recording_id, file) "
		    "FROM recordings WHERE start_unix_ns IS NULL"
		    "  AND recording_id = coalesce(:recording, recording_id)",
		    err) < 0)
		return -1;

	AUTO(sqlite3_finalize)
	sqlite3_stmt *data = filters_prepare(
		filters, db,
		"SELECT start_unix_ns, duration_ns FROM recordings WHERE recording_id = :recording "
		"UNION ALL SELECT first_ns, max(longest_ns, coalesce("
		"  (SELECT max(start_unix_ns + duration_ns) FROM recordings"
		"    WHERE start_unix_ns >= last_ns - longest_ns) - first_ns, 0)) "
		"FROM (SELECT (SELECT min(start_unix_ns) FROM recordings) AS first_ns,"
		"  (SELECT max(start_unix_ns) FROM recordings) AS last_ns,"
		"  coalesce((SELECT max(duration_ns) FROM recordings), 0) AS longest_ns)",
		err);

	if (!data || database_step(data, err) < 0 ||
	    time_window_place(window, sqlite3_column_int64(data, 0), sqlite3_column_int64(data, 1),
			      &from_ns, &to_ns, err) < 0)
		return -1;
	if (window->from.kind == TIME_OF_DAY && !window->to.kind && from_ns < 0)
		notice("the data starts after the time where the window starts, so all of it is selected");
	if (window->from.kind)
		parameters_set_integer(&filters->parameters, "from_ns", from_ns);
	if (window->to.kind)
		parameters_set_integer(&filters->parameters, "to_ns", to_ns);
	return 0;
}

int filters_check(struct filters *filters, sqlite3 *db, struct error *err)
{
	if (filters_text(filters, "recording") && check_recording(filters, db, err) < 0)
		return -1;
	if (filters_text(filters, "event") && check_event(filters, db, err) < 0)
		return -1;
	if ((filters_text(filters, "cgroup") || filters_text(filters, "cgroup_glob")) &&
	    check_cgroups(filters, db, err) < 0)
		return -1;
	if (filters_place_window(filters, db, err) < 0)
		return -1;
	return filters_apply(filters, db, err);
}
