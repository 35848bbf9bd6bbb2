#include "analyze/report/filters.h"

#include "analyze/report/query.h"
#include "base/text.h"

void filters_release(struct filters *filters)
{
	parameters_release(&filters->parameters);
	map_clear(&filters->staged);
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

static int parse_moment(struct filters *filters, struct moment *moment, const char *name,
			const char *value, struct error *err)
{
	if (!moment_parse(value, moment))
		return fail_usage(
			err,
			"'%s' is no time: give seconds since the start, such as 1.5, or ISO 8601, such as 2025-03-01T04:05:06Z",
			value);
	parameters_set_integer(&filters->parameters, name, moment->ns);
	return 0;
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
	case FILTER_FROM:
		return parse_moment(filters, &filters->from, "from_ns", value, err);
	default:
		return parse_moment(filters, &filters->to, "to_ns", value, err);
	}
}

int filters_stage(struct filters *filters, sqlite3 *db, const char *sql, struct error *err)
{
	AUTO_FREE char *statements = query_staging(sql, &filters->staged);

	/* Joins look rows up at random, so keep up to 256 MiB of them in memory. */
	if (database_run(db, "PRAGMA temp.cache_size = -262144", err) < 0)
		return -1;
	for (const char *next = statements; *next;) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;

		if (sqlite3_prepare_v2(db, next, -1, &statement, &next) != SQLITE_OK)
			return fail_sqlite(err, db);
		parameters_bind(&filters->parameters, statement);
		if (database_step(statement, err) < 0)
			return -1;
	}
	return 0;
}

sqlite3_stmt *filters_prepare(const struct filters *filters, sqlite3 *db, const char *sql,
			      struct error *err)
{
	AUTO_FREE char *expanded = query_expand(sql, &filters->staged);
	sqlite3_stmt *statement = database_prepare(db, expanded, err);

	if (statement)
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

#define EVENT_NAMES                                                                   \
	"WITH names AS (SELECT DISTINCT name FROM ("                                  \
	"  SELECT recording_id, name FROM events WHERE sample_count OR name = :event" \
	"  UNION ALL SELECT recording_id, event FROM counters"                        \
	") WHERE recording_id = coalesce(:recording, recording_id)) "

/* `cycles` may stand for `cycles:P` or `cycles/freq=99/`, where that leaves no doubt. */
static int check_event(struct filters *filters, sqlite3 *db, struct error *err)
{
	AUTO_FREE char *name = NULL;

	if (filters_ask(filters, db,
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

static int check_cgroups(struct filters *filters, sqlite3 *db, struct error *err)
{
	const char *given = filters_text(filters, "cgroup");
	AUTO_FREE char *first = given ? tidy_path(given) : NULL;
	AUTO_FREE char *second = given ? second_guess(given) : NULL;
	const char *spellings[] = { first, second };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		AUTO_FREE char *found = NULL;

		if (spellings[i])
			parameters_set_text(&filters->parameters, "cgroup", spellings[i]);
		if (filters_ask(filters, db, "SELECT 1 FROM selected_cgroups", &found, err) < 0)
			return -1;
		if (found)
			return 0;
	}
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
		"FROM cgroups WHERE recording_id = coalesce(:recording, recording_id)",
		err);
}

/* Turns a time on the wall clock into one since the start of the earliest recording. */
static int settle_moment(struct filters *filters, sqlite3 *db, struct moment *moment,
			 const char *name, struct error *err)
{
	AUTO_FREE char *start = NULL;

	if (moment->kind != MOMENT_UNIX)
		return 0;
	if (refuse_if(
		    filters, db,
		    "SELECT printf('recording %d (%s) has no wall-clock time: give seconds since the start,"
		    " or record with cgrec or perf record -k monotonic', recording_id, file) "
		    "FROM recordings WHERE start_unix_ns IS NULL"
		    "  AND recording_id = coalesce(:recording, recording_id)",
		    err) < 0 ||
	    filters_ask(filters, db,
			"SELECT max(min(start_unix_ns), 0) FROM recordings "
			"WHERE recording_id = coalesce(:recording, recording_id)",
			&start, err) < 0)
		return -1;
	moment->kind = MOMENT_SINCE_START;
	moment->ns -= start ? strtoll(start, NULL, 10) : 0;
	parameters_set_integer(&filters->parameters, name, moment->ns);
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
	if (settle_moment(filters, db, &filters->from, "from_ns", err) < 0 ||
	    settle_moment(filters, db, &filters->to, "to_ns", err) < 0)
		return -1;
	if (filters->from.kind && filters->to.kind && filters->from.ns >= filters->to.ns)
		return fail_usage(err, "--from must be earlier than --to");
	return 0;
}
