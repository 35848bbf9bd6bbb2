#include "analyze/store/blocks.h"

#include "analyze/store/embedded.h"
#include "analyze/store/row_kinds.h"
#include "base/clock.h"
#include "base/vector.h"

enum { SEGMENTS_PER_BLOCK = 32 };

#define MAX_GAP_NS (60 * (int64_t)NSEC_PER_SEC)

struct member {
	int64_t segment_id, recording_id, start_ns, end_ns;
};

typedef VECTOR(struct member) member_vector;

static int sum_kind(sqlite3 *db, const struct row_kind *kind, const struct binding *block,
		    struct error *err)
{
	AUTO_FREE char *names = row_kind_columns(kind);
	AUTO_FREE char *values = xstrdup("");
	AUTO_FREE char *keys = xstrdup("parent_id");

	for (const struct row_column *column = kind->columns; column->name; column++) {
		static const char *const functions[] = {
			[SUM_KEY] = "",
			[SUM_ADD] = "saturating_sum",
			[SUM_MAX] = "max",
		};

		free(EXCHANGE(values, xasprintf("%s, %s(s.%s)", values, functions[column->sum],
						column->name)));
		if (column->sum == SUM_KEY)
			free(EXCHANGE(keys, xasprintf("%s, s.%s", keys, column->name)));
	}

	AUTO_FREE char *sql =
		xasprintf("INSERT INTO _%s_sum (segment_id, position, recording_id, %s) "
			  "SELECT parent_id, row_number() OVER (), min(s.recording_id)%s "
			  "FROM _segment JOIN _%s_sum AS s USING (segment_id) "
			  "WHERE parent_id = :block_id GROUP BY %s",
			  kind->name, names, values, kind->name, keys);

	return database_run_with(db, sql, block, err);
}

static int build_block(sqlite3 *db, const struct member *members, struct error *err)
{
	if (database_run(db, "INSERT INTO _segment (is_summed) VALUES (1)", err))
		return -1;

	int64_t id = sqlite3_last_insert_rowid(db);
	const struct binding *block = BINDINGS(BIND_INT(":block_id", id));

	for (size_t i = 0; i < SEGMENTS_PER_BLOCK; i++)
		if (database_run_with(
			    db, "UPDATE _segment SET parent_id = :block_id WHERE segment_id = :id",
			    BINDINGS(*block, BIND_INT(":id", members[i].segment_id)), err))
			return -1;
	for (const struct row_kind *kind = row_kinds; kind->name; kind++)
		if (kind->has_sums && kind->columns && sum_kind(db, kind, block, err))
			return -1;
	return database_run_with(db, embedded_text("schema/store/sum_blame.sql"), BINDINGS(BIND_INT(":segment_id", id)), err) ?:
		       database_run_with(db, embedded_text("schema/store/sum_block.sql"), block,
					 err);
}

/* The files of a series overlap a little at most, since each reads the wall clock for itself. */
static bool follows(const struct member *next, const struct member *last)
{
	long double gap = (long double)next->start_ns - last->end_ns;
	long double length = (long double)last->end_ns - last->start_ns;

	return next->recording_id == last->recording_id ||
	       (gap < MAX_GAP_NS && gap >= -length / 10);
}

static int find_candidates(sqlite3 *db, const char *id_space, member_vector *members,
			   struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare_with(
		db,
		"SELECT segment_id, recording_id, unix_start_ns, unix_end_ns "
		"FROM _segment CROSS JOIN _run USING (recording_id) "
		"WHERE parent_id IS NULL AND unix_end_ns NOT NULL AND is_summed AND NOT has_untimed "
		"AND id_space = :id_space ORDER BY unix_end_ns",
		BINDINGS(BIND_TEXT(":id_space", id_space)), err);
	int status = -1;

	while (query && (status = database_step(query, err)) > 0)
		vector_add(members, (struct member){ sqlite3_column_int64(query, 0),
						     sqlite3_column_int64(query, 1),
						     sqlite3_column_int64(query, 2),
						     sqlite3_column_int64(query, 3) });
	return status;
}

int blocks_build(sqlite3 *db, const char *id_space, struct error *err)
{
	SCOPED(vector_release) member_vector members = { 0 };

	if (find_candidates(db, id_space, &members, err))
		return -1;
	for (size_t i = 0, start = 0; i < members.len; i++) {
		if (i > start && !follows(&members.items[i], &members.items[i - 1]))
			start = i;
		if (i + 1 - start < SEGMENTS_PER_BLOCK)
			continue;
		if (build_block(db, &members.items[start], err))
			return -1;
		start = i + 1;
	}
	return 0;
}

int blocks_build_all(sqlite3 *db, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *spaces = database_prepare_with(
		db, "SELECT id_space FROM _run GROUP BY id_space HAVING count(*) >= :least",
		BINDINGS(BIND_INT(":least", SEGMENTS_PER_BLOCK)), err);
	int status = -1;

	while (spaces && (status = database_step(spaces, err)) > 0)
		if (blocks_build(db, column_text(spaces, 0), err))
			return -1;
	return status;
}
