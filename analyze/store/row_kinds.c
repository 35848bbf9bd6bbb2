#include "analyze/store/row_kinds.h"

#include "base/memory.h"
#include "perfdata/note.h"
#include "perfdata/sched_rows.h"

/* A column of the table, for a member of the struct that ROW names. */
#define COLUMN(name_, member, ...)                                      \
	{                                                               \
		.name = (name_), .offset = offsetof(ROW, member),       \
		.size = sizeof(((ROW *)0)->member), .type = __VA_ARGS__ \
	}

static const char *const wait_causes[] = { "quota", "self", "neighbour", "wakeup", NULL };

#define ROW struct wait_row
static const struct row_column wait_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER, SUM_KEY),
	COLUMN("cause", cause, COLUMN_CHOICE, SUM_KEY, wait_causes),
	COLUMN("other_key", other_cgroup_id, COLUMN_OTHER_OWNER, SUM_KEY),
	COLUMN("wait_ns", wait_ns, COLUMN_NUMBER, SUM_ADD),
	COLUMN("other_comm", other_comm, COLUMN_TEXT, SUM_KEY),
	{ 0 },
};
#undef ROW

#define ROW struct wait_bucket_row
static const struct row_column wait_bucket_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER, SUM_KEY),
	COLUMN("low_ns", low_ns, COLUMN_NUMBER, SUM_KEY),
	COLUMN("high_ns", high_ns, COLUMN_NUMBER, SUM_KEY),
	COLUMN("count", count, COLUMN_NUMBER, SUM_ADD),
	COLUMN("max_ns", max_ns, COLUMN_NUMBER, SUM_MAX),
	{ 0 },
};
#undef ROW

#define ROW struct throttling_row
static const struct row_column throttling_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER, SUM_KEY),
	COLUMN("quota_ns", quota_ns, COLUMN_NONZERO, SUM_KEY),
	COLUMN("period_ns", period_ns, COLUMN_NUMBER, SUM_KEY),
	COLUMN("periods", periods, COLUMN_NUMBER, SUM_ADD),
	COLUMN("throttled_periods", throttled_periods, COLUMN_NUMBER, SUM_ADD),
	COLUMN("throttled_ns", throttled_ns, COLUMN_NUMBER, SUM_ADD),
	{ 0 },
};
#undef ROW

#define ROW struct resource_row
static const struct row_column resource_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER, SUM_KEY),
	COLUMN("used", values[RESOURCE_MEMORY_CURRENT], COLUMN_OPTIONAL, SUM_MAX),
	COLUMN("max_limit", values[RESOURCE_MEMORY_MAX], COLUMN_OPTIONAL, SUM_KEY),
	COLUMN("high_limit", values[RESOURCE_MEMORY_HIGH], COLUMN_OPTIONAL, SUM_KEY),
	COLUMN("swap", values[RESOURCE_MEMORY_SWAP], COLUMN_OPTIONAL, SUM_MAX),
	COLUMN("anon", values[RESOURCE_MEMORY_ANON], COLUMN_OPTIONAL, SUM_MAX),
	COLUMN("file", values[RESOURCE_MEMORY_FILE], COLUMN_OPTIONAL, SUM_MAX),
	COLUMN("pgscan", values[RESOURCE_PGSCAN], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("pgsteal", values[RESOURCE_PGSTEAL], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("refault_anon", values[RESOURCE_REFAULT_ANON], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("refault_file", values[RESOURCE_REFAULT_FILE], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("pgmajfault", values[RESOURCE_PGMAJFAULT], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("high_events", values[RESOURCE_EVENTS_HIGH], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("max_events", values[RESOURCE_EVENTS_MAX], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("oom_events", values[RESOURCE_EVENTS_OOM], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("oom_kills", values[RESOURCE_EVENTS_OOM_KILL], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("cpu_some", values[RESOURCE_CPU_SOME], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("cpu_full", values[RESOURCE_CPU_FULL], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("memory_some", values[RESOURCE_MEMORY_SOME], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("memory_full", values[RESOURCE_MEMORY_FULL], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("io_some", values[RESOURCE_IO_SOME], COLUMN_OPTIONAL, SUM_ADD),
	COLUMN("io_full", values[RESOURCE_IO_FULL], COLUMN_OPTIONAL, SUM_ADD),
	{ .name = "last_row", .type = COLUMN_ROW_ID, .sum = SUM_MAX },
	{ 0 },
};
#undef ROW

#define ROW struct io_row
static const struct row_column io_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER, SUM_KEY),
	COLUMN("major", major, COLUMN_NUMBER, SUM_KEY),
	COLUMN("minor", minor, COLUMN_NUMBER, SUM_KEY),
	COLUMN("rbytes", values[IO_READ_BYTES], COLUMN_NUMBER, SUM_ADD),
	COLUMN("wbytes", values[IO_WRITTEN_BYTES], COLUMN_NUMBER, SUM_ADD),
	COLUMN("rios", values[IO_READS], COLUMN_NUMBER, SUM_ADD),
	COLUMN("wios", values[IO_WRITES], COLUMN_NUMBER, SUM_ADD),
	{ 0 },
};
#undef ROW

#define ROW struct oom_kill_row
static const struct row_column oom_kill_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER),
	COLUMN("time_ns", time_ns, COLUMN_TIME),
	COLUMN("pid", pid, COLUMN_NONZERO),
	COLUMN("comm", comm, COLUMN_TEXT),
	COLUMN("limit_key", limit_cgroup_id, COLUMN_OTHER_OWNER),
	COLUMN("limit_bytes", limit_bytes, COLUMN_NONZERO),
	COLUMN("used_bytes", used_bytes, COLUMN_NONZERO),
	{ 0 },
};
#undef ROW

#define ROW struct exit_row
static const struct row_column exit_columns[] = {
	COLUMN("owner_key", cgroup_id, COLUMN_OWNER),
	COLUMN("time_ns", time_ns, COLUMN_TIME),
	COLUMN("comm", comm, COLUMN_TEXT),
	COLUMN("wait_status", wait_status, COLUMN_NUMBER),
	COLUMN("oom_killed", oom_killed, COLUMN_NUMBER),
	{ 0 },
};
#undef ROW

const struct row_kind row_kinds[] = {
	{ "count", NOTE_COUNTS, true, sizeof(struct count_row), NULL },
	{ "wait", NOTE_WAITS, true, sizeof(struct wait_row), wait_columns },
	{ "wait_bucket", NOTE_WAIT_HISTOGRAM, true, sizeof(struct wait_bucket_row),
	  wait_bucket_columns },
	{ "throttling", NOTE_THROTTLING, true, sizeof(struct throttling_row), throttling_columns },
	{ "resource", NOTE_RESOURCES, true, sizeof(struct resource_row), resource_columns },
	{ "io", NOTE_IO, true, sizeof(struct io_row), io_columns },
	{ "oom_kill", NOTE_OOM_KILLS, false, sizeof(struct oom_kill_row), oom_kill_columns },
	{ "exit", NOTE_EXITS, false, sizeof(struct exit_row), exit_columns },
	{ 0 },
};

const struct row_kind *row_kind_of(uint16_t note_type)
{
	for (const struct row_kind *kind = row_kinds; kind->name; kind++)
		if (kind->note_type == note_type)
			return kind;
	return NULL;
}

char *row_kind_columns(const struct row_kind *kind)
{
	char *names = xstrdup(kind->columns->name);

	for (const struct row_column *column = kind->columns + 1; column->name; column++)
		free(EXCHANGE(names, xasprintf("%s, %s", names, column->name)));
	return names;
}
