#include "analyze/export/stacks.h"

#include "analyze/export/ids.h"

static const char *keep_text(struct stacks *stacks, sqlite3_stmt *row, int column)
{
	const char *text = column_text(row, column);

	return text ? map_intern(&stacks->texts, text) : NULL;
}

static int fail_dangling(struct error *err, const char *kind, int64_t id)
{
	return fail(err, "the database is damaged: %s %lld refers to a missing row; load it again",
		    kind, (long long)id);
}

static int add_binary(struct stacks *stacks, sqlite3_stmt *row, struct error *err)
{
	(void)err;
	vector_add(&stacks->binaries, (struct stored_binary){
					      .id = sqlite3_column_int64(row, 0),
					      .dso = keep_text(stacks, row, 1),
					      .build_id = keep_text(stacks, row, 2),
					      .kind = keep_text(stacks, row, 3),
				      });
	return 0;
}

static const char *label_unnamed(struct stacks *stacks, const struct stored_binary *binary)
{
	const char *name = binary ? basename(binary->dso) : "unknown";
	AUTO_FREE char *label = name[0] == '[' ? xstrdup(name) : xasprintf("[%s]", name);

	return map_intern(&stacks->texts, label);
}

static int add_symbol(struct stacks *stacks, sqlite3_stmt *row, struct error *err)
{
	struct stored_symbol symbol = {
		.id = sqlite3_column_int64(row, 0),
		.binary = find_by_id(&stacks->binaries, sqlite3_column_int64(row, 1)),
		.name = keep_text(stacks, row, 2),
	};

	(void)err;
	symbol.label = symbol.name ? symbol.name : label_unnamed(stacks, symbol.binary);
	vector_add(&stacks->symbols, symbol);
	return 0;
}

static int add_frame(struct stacks *stacks, sqlite3_stmt *row, struct error *err)
{
	struct stored_frame frame = {
		.id = sqlite3_column_int64(row, 0),
		.symbol = find_by_id(&stacks->symbols, sqlite3_column_int64(row, 1)),
		.offset = sqlite3_column_int64(row, 2),
		.file = keep_text(stacks, row, 3),
		.line = sqlite3_column_int(row, 4),
		.inlined = sqlite3_column_int(row, 5),
	};

	if (!frame.symbol)
		return fail_dangling(err, "frame", frame.id);
	vector_add(&stacks->frames, frame);
	return 0;
}

static inline bool add_link(struct stacks *stacks, int64_t frame_id)
{
	const struct stored_frame *frame = find_by_id(&stacks->frames, frame_id);

	if (stacks->links.len == UINT32_MAX)
		out_of_memory();
	if (frame)
		vector_add(&stacks->links, frame - stacks->frames.items);
	return frame;
}

/* `next` has frame ids, each after a comma. */
static bool add_links(struct stacks *stacks, const char *next)
{
	while (next && *next == ',') {
		uint64_t frame_id = 0;

		for (next++; *next >= '0' && *next <= '9'; next++)
			frame_id = frame_id * 10 + (*next - '0');
		if (!add_link(stacks, frame_id))
			return false;
	}
	return true;
}

static int add_trunk(struct stacks *stacks, sqlite3_stmt *row, struct error *err)
{
	struct stored_trunk trunk = { .id = sqlite3_column_int64(row, 0),
				      .start = stacks->links.len };

	if (!add_links(stacks, column_text(row, 1)))
		return fail_dangling(err, "trunk", trunk.id);
	trunk.depth = stacks->links.len - trunk.start;
	vector_add(&stacks->trunks, trunk);
	return 0;
}

static int add_stack(struct stacks *stacks, sqlite3_stmt *row, struct error *err)
{
	struct stored_stack stack = { .id = sqlite3_column_int64(row, 0),
				      .own_start = stacks->links.len };
	int64_t trunk_id = sqlite3_column_int64(row, 3);
	const struct stored_trunk *trunk =
		trunk_id ? find_by_id(&stacks->trunks, trunk_id) : &(struct stored_trunk){ 0 };

	if (!trunk || !add_link(stacks, sqlite3_column_int64(row, 1)) ||
	    !add_links(stacks, column_text(row, 2)))
		return fail_dangling(err, "stack", stack.id);
	stack.nr_own = stacks->links.len - stack.own_start;
	stack.depth = stack.nr_own + trunk->depth;
	stack.trunk_start = trunk->start;
	vector_add(&stacks->stacks, stack);
	return 0;
}

static int read_table(struct stacks *stacks, sqlite3 *db, const char *sql,
		      int (*add)(struct stacks *, sqlite3_stmt *, struct error *),
		      struct error *err)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *rows = database_prepare(db, sql, err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0)
		if (add(stacks, rows, err) < 0)
			return -1;
	return status;
}

struct stacks *stacks_read(sqlite3 *db, int64_t first, int64_t last, struct error *err)
{
	AUTO(stacks_free) struct stacks *stacks = NEW(struct stacks);
	AUTO_FREE char *trunks_sql = xasprintf(
		"SELECT trunk_id, frames FROM _run CROSS JOIN _trunk ON trunk_id BETWEEN first_trunk_id AND last_trunk_id "
		"WHERE first_stack_id <= %lld AND last_stack_id >= %lld ORDER BY recording_id, trunk_id",
		(long long)last, (long long)first);
	AUTO_FREE char *stacks_sql = xasprintf(
		"SELECT stack_id, coalesce(innermost_id, frame_id), twig, trunk_id FROM _stack "
		"WHERE stack_id BETWEEN %lld AND %lld ORDER BY 1",
		(long long)first, (long long)last);
	const char *binaries_sql = "SELECT binary_id, dso, build_id, kind FROM binaries ORDER BY 1";
	const char *symbols_sql = "SELECT symbol_id, binary_id, name FROM _symbol ORDER BY 1";
	const char *frames_sql =
		"SELECT frame_id, symbol_id, offset, file, line, inlined FROM _frame ORDER BY 1";

	stacks->texts = MAP_OF(char);
	if (read_table(stacks, db, binaries_sql, add_binary, err) < 0 ||
	    read_table(stacks, db, symbols_sql, add_symbol, err) < 0 ||
	    read_table(stacks, db, frames_sql, add_frame, err) < 0 ||
	    read_table(stacks, db, trunks_sql, add_trunk, err) < 0 ||
	    read_table(stacks, db, stacks_sql, add_stack, err) < 0)
		return NULL;
	return TAKE(stacks);
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	vector_release(&stacks->binaries);
	vector_release(&stacks->symbols);
	vector_release(&stacks->frames);
	vector_release(&stacks->trunks);
	vector_release(&stacks->stacks);
	vector_release(&stacks->links);
	map_clear(&stacks->texts);
	free(stacks);
}

const struct stored_stack *stacks_find(const struct stacks *stacks, int64_t stack_id)
{
	static const struct stored_stack empty;
	const struct stored_stack *stack = find_by_id(&stacks->stacks, stack_id);

	return stack ? stack : &empty;
}
