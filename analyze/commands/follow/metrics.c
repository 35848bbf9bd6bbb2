#include "analyze/commands/follow/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "analyze/store/embedded.h"
#include "base/clock.h"
#include "base/text.h"

#define REFRESH_NS (5 * NSEC_PER_SEC)

/* Statements that run at each interval, and so are prepared once. */
typedef VECTOR(sqlite3_stmt *) statement_list;

struct metrics {
	sqlite3 *db;
	const char *path;
	char *draft_path;
	statement_list add, print;
	/* Of the recording, at its last commit. */
	struct ingest_progress progress;
	int64_t duration_ns;
	bool was_counted; /* in part, and that cannot be taken back */
	uint64_t written_ns;
	bool has_changed, has_failed;
};

/* label_text(text): what stands between the quotes of a label. It is always valid UTF-8. */
static void label_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const char *text = (const char *)sqlite3_value_text(arguments[0]);

	(void)count;
	if (!text)
		return;

	AUTO_FREE char *printable = text_printable(text, sqlite3_value_bytes(arguments[0]));
	char *escaped = xcalloc(strlen(printable) + 1, 2), *end = escaped;

	for (const char *c = printable; *c; c++) {
		if (*c == '"' || *c == '\\')
			*end++ = '\\';
		*end++ = *c;
	}
	sqlite3_result_text(context, escaped, end - escaped, free);
}

static int script_prepare(statement_list *script, sqlite3 *db, const char *path, struct error *err)
{
	for (const char *sql = embedded_text(path); *sql;) {
		sqlite3_stmt *statement = NULL;

		if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql) != SQLITE_OK)
			return fail_sqlite(err, db);
		if (statement)
			vector_add(script, statement);
	}
	return 0;
}

/* Each row is a line for `output`. */
static int script_run(const statement_list *script, const struct binding *bindings, FILE *output,
		      struct error *err)
{
	vector_for_each(statement, script) {
		int status;

		database_bind(*statement, bindings);
		while ((status = database_step(*statement, err)) > 0 && output)
			fprintf(output, "%s\n", column_text(*statement, 0));
		sqlite3_reset(*statement);
		if (status < 0)
			return -1;
	}
	return 0;
}

static void script_release(statement_list *script)
{
	vector_for_each(statement, script)
		sqlite3_finalize(*statement);
	vector_release(script);
}

/* The exporter runs as another user, and reads only names that end in .prom. */
static int write_draft(const struct metrics *metrics, struct error *err)
{
	unlink(metrics->draft_path);

	AUTO(fclose) FILE *file = fopen(metrics->draft_path, "wxe");

	if (!file)
		return fail_errno(err, "cannot create a file in its folder");
	if (script_run(&metrics->print, BINDINGS(BIND_INT(":now_ns", clock_ns(CLOCK_REALTIME))),
		       file, err))
		return -1;
	if (fchmod(fileno(file), 0644) || fflush(file) || ferror(file) ||
	    rename(metrics->draft_path, metrics->path))
		return fail_errno(err, "cannot replace it");
	return 0;
}

static int write_file(struct metrics *metrics, struct error *err)
{
	metrics->written_ns = clock_ns(CLOCK_MONOTONIC);
	metrics->has_changed = false;
	if (write_draft(metrics, err) == 0)
		return 0;
	unlink(metrics->draft_path);
	return fail_within(err, "--metrics %s", metrics->path);
}

/* A mistyped name must not cost a file, or turn /dev/stdout into one. */
static int check_may_replace(const char *path, struct error *err)
{
	static const char start[] = "# HELP cgrec_";
	char found[sizeof(start)] = "";
	struct stat status;

	if (lstat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size))
		return 0;

	AUTO_CLOSE int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	const char *ending = strrchr(path, '.');

	if (fd >= 0 && (text_equal(ending, ".prom") ||
			(read(fd, found, strlen(start)) > 0 && text_equal(found, start))))
		return 0;
	return fail(err,
		    "%s is not a file of metrics, so it is left alone; name another with --metrics",
		    path);
}

struct metrics *metrics_new(sqlite3 *db, const char *path, struct error *err)
{
	struct metrics *metrics = NEW(struct metrics);

	*metrics = (struct metrics){ db, path, .draft_path = xasprintf("%s.new", path) };
	sqlite3_create_function(db, "label_text", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
				label_text, NULL, NULL);
	if (check_may_replace(path, err) ||
	    database_run(db, embedded_text("schema/follow/metrics_start.sql"), err) ||
	    script_prepare(&metrics->add, db, "schema/follow/metrics_add.sql", err) ||
	    script_prepare(&metrics->print, db, "schema/follow/metrics_text.sql", err))
		metrics_free(TAKE(metrics));
	/* Following starts even on a full disk, since it can free space there. */
	if (metrics && write_file(metrics, err) && err->code != ENOSPC)
		metrics_free(TAKE(metrics));
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	script_release(&metrics->add);
	script_release(&metrics->print);
	free(metrics->draft_path);
	free(metrics);
}

int metrics_begin_recording(struct metrics *metrics, int64_t replaced_id, struct error *err)
{
	if (!metrics)
		return 0;
	metrics->progress = (struct ingest_progress){ 0 };
	metrics->duration_ns = 0;

	int64_t has_later = 0;

	/* Each series knows only what the last recording added to it. */
	if (replaced_id &&
	    database_number_with(metrics->db, "SELECT 1 FROM _metric WHERE recording_id > :id",
				 BINDINGS(BIND_INT(":id", replaced_id)), &has_later, err))
		return -1;
	metrics->was_counted = has_later;
	if (!replaced_id || metrics->was_counted)
		return 0;
	return database_run_with(
		metrics->db,
		"UPDATE _metric SET value = value - last_part, last_part = 0 WHERE recording_id = :id",
		BINDINGS(BIND_INT(":id", replaced_id)), err);
}

int metrics_add(struct metrics *metrics, const struct recording *recording,
		struct ingest_progress progress, struct error *err)
{
	if (!metrics || metrics->was_counted)
		return 0;

	int64_t duration_ns = recording->end_ns - recording->start_ns;
	struct cell end = recording_unix_cell(recording, duration_ns);
	int64_t unix_ns = end.type == SQLITE_NULL ? (int64_t)clock_ns(CLOCK_REALTIME) : end.integer;
	struct ingest_progress before = EXCHANGE(metrics->progress, progress);
	/* Labels are read again in each segment too, which shows that their cgroups still exist. */
	bool is_renamed = progress.nr_namings != before.nr_namings ||
			  progress.segment_id != before.segment_id;

	metrics->has_changed = true;
	return script_run(&metrics->add,
			  BINDINGS(BIND_INT(":recording_id", recording->id),
				   BIND_INT(":segment_id", before.segment_id),
				   BIND_INT(":is_renamed", is_renamed),
				   BIND_INT(":span_ns", duration_ns - EXCHANGE(metrics->duration_ns,
									       duration_ns)),
				   BIND_INT(":unix_ns", unix_ns)),
			  NULL, err);
}

int metrics_count_skipped_file(struct metrics *metrics, struct error *err)
{
	if (!metrics)
		return 0;
	metrics->has_changed = true;
	return database_run(metrics->db,
			    "INSERT INTO _metric VALUES ('skipped', '', '', 1, NULL, 0, NULL) "
			    "ON CONFLICT DO UPDATE SET value = value + 1",
			    err);
}

void metrics_publish(struct metrics *metrics, bool is_behind)
{
	struct error err;

	/* Within a transaction, the counters may have been taken back. */
	if (!metrics || !sqlite3_get_autocommit(metrics->db))
		return;
	if ((is_behind || !metrics->has_changed) &&
	    clock_ns(CLOCK_MONOTONIC) - metrics->written_ns < REFRESH_NS)
		return;

	bool has_failed = write_file(metrics, &err);

	if (!EXCHANGE(metrics->has_failed, has_failed) && has_failed)
		notice("warning: %s; the metrics are out of date until that works again",
		       err.message);
}
