/*
 * Reading goes from stacks down to binaries, since each table says which rows of the next are
 * needed. Then the ids that the rows hold are turned into indexes and pointers.
 */
#include "analyze/query/stacks.h"

#include <inttypes.h>

#include "base/text.h"

/* Stepping over this many rows costs about as much as a search in the table. */
enum { MOST_SKIPPED = 16 };

typedef VECTOR(uint64_t) id_list;

struct reading {
	struct stacks *stacks;
	uint64_t frame_base; /* until they are indexes, links are ids less this */
	struct id_set trunk_ids, frame_ids, symbol_ids, binary_ids;
	VECTOR(struct link_range) trunks;
	/* Parallel to the stacks, the frames and the symbols: the id that each refers to. */
	id_list trunk_of, symbol_of, binary_of;
	VECTOR(int64_t) function_starts; /* parallel to the symbols; -1 for none */
};

static void reading_release(struct reading *reading)
{
	id_set_release(&reading->trunk_ids);
	id_set_release(&reading->frame_ids);
	id_set_release(&reading->symbol_ids);
	id_set_release(&reading->binary_ids);
	vector_release(&reading->trunks);
	vector_release(&reading->trunk_of);
	vector_release(&reading->symbol_of);
	vector_release(&reading->binary_of);
	vector_release(&reading->function_starts);
}

static const char *keep_text(struct reading *reading, sqlite3_stmt *row, int column)
{
	const char *text = column_text(row, column);

	return text ? map_intern(&reading->stacks->texts, text) : NULL;
}

static void refer(id_list *list, struct id_set *set, sqlite3_stmt *row, int column)
{
	id_set_add(set, *vector_add(list, sqlite3_column_int64(row, column)));
}

static void add_link(struct reading *reading, uint64_t frame_id)
{
	uint32_t link = frame_id - reading->frame_base;

	if (reading->stacks->links.len == UINT32_MAX)
		out_of_memory();
	vector_add(&reading->stacks->links, link);
	id_set_add(&reading->frame_ids, reading->frame_base + link);
}

/* `next` has frame ids, each after a comma. The result covers the links from `start` on. */
static struct link_range add_links(struct reading *reading, uint32_t start, const char *next)
{
	while (next && *next == ',') {
		uint64_t frame_id = 0;

		for (next++; *next >= '0' && *next <= '9'; next++)
			frame_id = frame_id * 10 + (*next - '0');
		add_link(reading, frame_id);
	}
	return (struct link_range){ start, reading->stacks->links.len - start };
}

static void add_stack(struct reading *reading, sqlite3_stmt *row)
{
	uint32_t start = reading->stacks->links.len;

	add_link(reading, sqlite3_column_int64(row, 1));
	vector_add(&reading->stacks->stacks,
		   (struct stored_stack){ .own = add_links(reading, start, column_text(row, 2)) });
	refer(&reading->trunk_of, &reading->trunk_ids, row, 3);
}

static void add_trunk(struct reading *reading, sqlite3_stmt *row)
{
	vector_add(&reading->trunks,
		   add_links(reading, reading->stacks->links.len, column_text(row, 1)));
}

static void add_frame(struct reading *reading, sqlite3_stmt *row)
{
	refer(&reading->symbol_of, &reading->symbol_ids, row, 1);
	vector_add(&reading->stacks->frames, (struct stored_frame){
						     .offset = sqlite3_column_int64(row, 2),
						     .file = keep_text(reading, row, 3),
						     .line = sqlite3_column_int(row, 4),
						     .inlined = sqlite3_column_int(row, 5),
					     });
}

static void add_symbol(struct reading *reading, sqlite3_stmt *row)
{
	refer(&reading->binary_of, &reading->binary_ids, row, 1);
	vector_add(&reading->stacks->symbols,
		   (struct stored_symbol){ .id = sqlite3_column_int64(row, 0),
					   .name = keep_text(reading, row, 2),
					   .kind = keep_text(reading, row, 3) });
	vector_add(&reading->function_starts, sqlite3_column_int64(row, 4));
}

static void add_binary(struct reading *reading, sqlite3_stmt *row)
{
	vector_add(&reading->stacks->binaries,
		   (struct stored_binary){ .id = sqlite3_column_int64(row, 0),
					   .dso = keep_text(reading, row, 1),
					   .build_id = keep_text(reading, row, 2),
					   .runtime = keep_text(reading, row, 3) });
}

/* Calls `add` for each of the rows in turn. The first of the columns is the table's key. */
static int read_rows(struct reading *reading, sqlite3 *db, const char *table, const char *columns,
		     struct id_set *ids, void (*add)(struct reading *, sqlite3_stmt *),
		     struct error *err)
{
	AUTO_FREE char *sql =
		xasprintf("SELECT %s FROM %s WHERE rowid >= ? ORDER BY rowid", columns, table);
	AUTO(sqlite3_finalize) sqlite3_stmt *rows = database_prepare(db, sql, err);
	uint64_t at = NO_ID;

	if (!rows)
		return -1;
	id_set_rank_all(ids);
	for (uint64_t id = NO_ID; (id = id_set_next(ids, id)) != NO_ID; add(reading, rows)) {
		int status;

		if (at == NO_ID || id - at > MOST_SKIPPED) {
			sqlite3_reset(rows);
			sqlite3_bind_int64(rows, 1, id);
		}
		do
			status = database_step(rows, err);
		while (status > 0 && (at = sqlite3_column_int64(rows, 0)) < id);
		if (status < 0)
			return -1;
		if (!status || at != id)
			return fail(err,
				    "the database is damaged: row %" PRIu64
				    " of %s is missing; load the recordings again",
				    id, table);
	}
	return 0;
}

static const char *label_unnamed(struct stacks *stacks, const struct stored_binary *binary,
				 int64_t function_start)
{
	const char *file = binary ? basename(binary->dso) : "unknown";
	AUTO_FREE char *label = function_start >= 0 ?
					xasprintf("%s+0x%" PRIx64, file, function_start) :
					xasprintf(file[0] == '[' ? "%s" : "[%s]", file);

	return map_intern(&stacks->texts, label);
}

static void connect_frames(struct reading *reading)
{
	struct stacks *stacks = reading->stacks;

	for (size_t i = 0; i < stacks->symbols.len; i++) {
		struct stored_symbol *symbol = &stacks->symbols.items[i];
		uint64_t binary_id = reading->binary_of.items[i];

		if (binary_id != NO_ID)
			symbol->binary = stacks->binaries.items +
					 id_set_rank(&reading->binary_ids, binary_id);
		symbol->label = symbol->name ?:
					       label_unnamed(stacks, symbol->binary,
							     reading->function_starts.items[i]);
	}
	for (size_t i = 0; i < stacks->frames.len; i++)
		stacks->frames.items[i].symbol =
			stacks->symbols.items +
			id_set_rank(&reading->symbol_ids, reading->symbol_of.items[i]);
}

bool frame_has_kind(const struct stored_frame *frame, const char *kind)
{
	const char *own = frame->symbol->kind ?: "native";

	return text_equal(kind, "user") ? !text_equal(own, "kernel") : text_equal(own, kind);
}

static void connect_links(struct reading *reading, struct link_range *range, const char *wanted)
{
	uint32_t *links = reading->stacks->links.items + range->start, kept = 0;

	for (uint32_t i = 0; i < range->len; i++) {
		size_t frame = id_set_rank(&reading->frame_ids, reading->frame_base + links[i]);

		if (!wanted || frame_has_kind(&reading->stacks->frames.items[frame], wanted))
			links[kept++] = frame;
	}
	range->len = kept;
}

static void connect_stacks(struct reading *reading, const char *wanted)
{
	vector_for_each(trunk, &reading->trunks)
		connect_links(reading, trunk, wanted);
	for (size_t i = 0; i < reading->trunk_of.len; i++) {
		struct stored_stack *stack = &reading->stacks->stacks.items[i + 1];
		uint64_t trunk_id = reading->trunk_of.items[i];

		connect_links(reading, &stack->own, wanted);
		if (trunk_id != NO_ID)
			stack->trunk =
				reading->trunks.items[id_set_rank(&reading->trunk_ids, trunk_id)];
	}
}

struct stacks *stacks_read(sqlite3 *db, const char *kind, struct id_set *ids, struct error *err)
{
	AUTO(stacks_free) struct stacks *stacks = NEW(struct stacks);
	SCOPED(reading_release) struct reading reading = { .stacks = stacks };
	int64_t frame_base;

	stacks->ids = EXCHANGE(*ids, (struct id_set){ 0 });
	stacks->texts = MAP_OF(char);
	vector_add(&stacks->stacks, (struct stored_stack){ 0 });
	if (database_number(db, "SELECT min(frame_id) FROM _frame", &frame_base, err) < 0)
		return NULL;
	reading.frame_base = frame_base;
	if (read_rows(&reading, db, "_stack",
		      "stack_id, coalesce(innermost_id, frame_id), twig, trunk_id", &stacks->ids,
		      add_stack, err) < 0 ||
	    read_rows(&reading, db, "_trunk", "trunk_id, frames", &reading.trunk_ids, add_trunk,
		      err) < 0 ||
	    read_rows(&reading, db, "_frame", "frame_id, symbol_id, offset, file, line, inlined",
		      &reading.frame_ids, add_frame, err) < 0 ||
	    read_rows(&reading, db, "_symbol",
		      "symbol_id, binary_id, name, kind, coalesce(function_start, -1)",
		      &reading.symbol_ids, add_symbol, err) < 0 ||
	    read_rows(&reading, db, "binaries", "binary_id, dso, build_id, runtime",
		      &reading.binary_ids, add_binary, err) < 0)
		return NULL;
	connect_frames(&reading);
	connect_stacks(&reading, kind);
	return TAKE(stacks);
}

void stacks_forget_links(struct stacks *stacks)
{
	vector_release(&stacks->stacks);
	vector_release(&stacks->links);
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	vector_release(&stacks->binaries);
	vector_release(&stacks->symbols);
	vector_release(&stacks->frames);
	stacks_forget_links(stacks);
	id_set_release(&stacks->ids);
	map_clear(&stacks->texts);
	free(stacks);
}
