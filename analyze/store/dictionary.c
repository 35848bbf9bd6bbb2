#include "analyze/store/dictionary.h"

#include <endian.h>

#include "analyze/store/embedded.h"
#include "base/text.h"
#include "perfdata/ending.h"

/* These bound the memory of a loader, and the time to read a dictionary back or to drop from it. */
enum { MAX_ROWS = 1 << 18, MAX_RECORDINGS = 64 };

static const char *const table_names[NR_SHARED_TABLES] = { "_symbol", "_frame", "_trunk",
							   "_stack" };

static struct digest with_text(struct digest digest, const char *text)
{
	struct digest more = digest_of(text ?: "", text ? strlen(text) : 0, digest.low);

	more.high ^= digest.high;
	return more;
}

struct digest binary_digest(const char *dso, const char *build_id, const char *runtime)
{
	return with_text(with_text(with_text((struct digest){ 0 }, dso), build_id), runtime);
}

struct digest symbol_digest(const struct symbol_content *symbol)
{
	struct digest digest = with_text(symbol->binary, symbol->kind);

	digest.low ^= symbol->has_start ? ~symbol->start : 0;
	return with_text(digest, symbol->name);
}

struct digest frame_digest(const struct frame_content *frame)
{
	const uint64_t numbers[] = { (uint64_t)frame->symbol << 32 | frame->line,
				     frame->has_offset << 1 | frame->is_inlined,
				     frame->has_offset ? frame->offset : 0 };
	struct digest digest = digest_of(numbers, sizeof(numbers), 0);

	return frame->file && *frame->file ? with_text(digest, frame->file) : digest;
}

static bool has_value(sqlite3_stmt *row, int column)
{
	return sqlite3_column_type(row, column) != SQLITE_NULL;
}

static struct digest digest_of_symbol_row(const struct dictionary *dictionary, sqlite3_stmt *row)
{
	(void)dictionary;
	return symbol_digest(&(struct symbol_content){
		binary_digest(column_text(row, 1), column_text(row, 2), column_text(row, 6)),
		column_text(row, 3), column_text(row, 4), has_value(row, 5),
		sqlite3_column_int64(row, 5) });
}

static struct digest digest_of_frame_row(const struct dictionary *dictionary, sqlite3_stmt *row)
{
	return frame_digest(&(struct frame_content){
		sqlite3_column_int64(row, 1) - dictionary->tables[SHARED_SYMBOLS].first_id,
		has_value(row, 2), sqlite3_column_int(row, 3), sqlite3_column_int64(row, 2),
		column_text(row, 4), sqlite3_column_int64(row, 5) });
}

/* The row has frame ids, each after a comma and 0 for none, and then the name of an ending. */
static struct digest digest_of_list_row(const struct dictionary *dictionary, sqlite3_stmt *row)
{
	SCOPED(vector_release) VECTOR(uint32_t) frames = { 0 };
	enum ending ending = NR_ENDINGS - 1;

	for (char *next = (char *)column_text(row, 1); next && *next == ',';) {
		uint64_t id = strtoull(next + 1, &next, 10);

		vector_add(&frames,
			   id ? id - dictionary->tables[SHARED_FRAMES].first_id : NO_FRAME);
	}
	while (ending && !text_equal(ending_name(ending), column_text(row, 2)))
		ending--;
	return frames_digest(frames.items, frames.len, ending);
}

static const struct {
	const char *sql;
	struct digest (*digest)(const struct dictionary *, sqlite3_stmt *);
} readers[NR_SHARED_TABLES] = {
	{ "SELECT symbol_id, dso, build_id, name, y.kind, function_start, runtime "
	  "FROM _symbol AS y LEFT JOIN binaries USING (binary_id) WHERE symbol_id >= :first",
	  digest_of_symbol_row },
	{ "SELECT frame_id, symbol_id, \"offset\", inlined, file, line FROM _frame "
	  "WHERE frame_id >= :first",
	  digest_of_frame_row },
	{ "SELECT trunk_id, frames, NULL FROM _trunk WHERE trunk_id >= :first",
	  digest_of_list_row },
	{ "SELECT stack_id, ',' || ifnull(frame_id, 0) || ',' || ifnull(innermost_id, frame_id) "
	  "|| twig || ifnull(frames, ''), ending "
	  "FROM _stack LEFT JOIN _trunk USING (trunk_id) WHERE stack_id >= :first",
	  digest_of_list_row },
};

static int read_rows(struct dictionary *dictionary, enum shared_table table, sqlite3 *db,
		     struct error *err)
{
	struct shared_rows *rows = &dictionary->tables[table];
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare_with(
		db, readers[table].sql, BINDINGS(BIND_INT(":first", rows->first_id)), err);
	int status = -1;
	bool added;

	while (query && (status = database_step(query, err)) > 0)
		numbering_get_or(&rows->by_digest, readers[table].digest(dictionary, query),
				 sqlite3_column_int64(query, 0) - rows->first_id, &added);
	return status;
}

static bool has_room(const struct dictionary *dictionary)
{
	for (size_t i = 0; i < NR_SHARED_TABLES; i++)
		if (dictionary->tables[i].len >= MAX_ROWS)
			return false;
	return dictionary->nr_recordings < MAX_RECORDINGS;
}

static int start_empty(struct dictionary *dictionary, sqlite3 *db, int64_t id, struct error *err)
{
	dictionary_close(dictionary);
	for (size_t i = 0; i < NR_SHARED_TABLES; i++) {
		AUTO_FREE char *sql =
			xasprintf("SELECT ifnull(max(rowid), 0) + 1 FROM %s", table_names[i]);

		if (database_number(db, sql, &dictionary->tables[i].first_id, err))
			return -1;
	}
	dictionary->id = id;
	return 0;
}

/* The latest dictionary has the highest ids, so it can grow. Leaves an empty one if it is full. */
static int read_latest(struct dictionary *dictionary, sqlite3 *db, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare(
		db,
		"SELECT dictionary_id, count(*), first_id FROM _run JOIN _usage USING (recording_id) "
		"WHERE dictionary_id = (SELECT max(dictionary_id) FROM _run) AND table_name = ? "
		"AND bits NOT NULL GROUP BY dictionary_id",
		err);
	struct dictionary latest = { 0 };

	if (!query)
		return -1;
	for (size_t i = 0; i < NR_SHARED_TABLES; i++) {
		sqlite3_bind_text(query, 1, table_names[i], -1, SQLITE_STATIC);

		int status = database_step(query, err);

		if (status <= 0)
			return status;
		latest.id = sqlite3_column_int64(query, 0);
		latest.nr_recordings = sqlite3_column_int(query, 1);
		latest.tables[i].first_id = sqlite3_column_int64(query, 2);
		sqlite3_reset(query);

		int64_t len = dictionary->tables[i].first_id - latest.tables[i].first_id;

		latest.tables[i].len = len >= 0 && len < MAX_ROWS ? len : MAX_ROWS;
	}
	if (!has_room(&latest))
		return 0;
	*dictionary = latest;
	for (size_t i = 0; i < NR_SHARED_TABLES; i++)
		if (read_rows(dictionary, i, db, err))
			return -1;
	return 0;
}

static void take_offered_frames(struct dictionary *dictionary)
{
	struct shared_rows *frames = &dictionary->tables[SHARED_FRAMES];
	uint32_t number = dictionary->first_offered;
	bool added;

	vector_for_each(digest, &dictionary->offered_frames) {
		if (digest->low || digest->high)
			numbering_get_or(&frames->by_digest, *digest, number, &added);
		number++;
	}
	vector_release(&dictionary->offered_frames);
}

int dictionary_begin(struct dictionary *dictionary, sqlite3 *db, int64_t recording_id,
		     struct error *err)
{
	bool was_open = dictionary->id;

	if ((!was_open || !has_room(dictionary)) && start_empty(dictionary, db, recording_id, err))
		return -1;
	if (!was_open && read_latest(dictionary, db, err))
		return -1;
	take_offered_frames(dictionary);
	dictionary->nr_recordings++;
	for (size_t i = 0; i < NR_SHARED_TABLES; i++)
		dictionary->tables[i].used.len = 0;
	return 0;
}

void dictionary_close(struct dictionary *dictionary)
{
	for (size_t i = 0; i < NR_SHARED_TABLES; i++) {
		numbering_release(&dictionary->tables[i].by_digest);
		vector_release(&dictionary->tables[i].used);
	}
	vector_release(&dictionary->offered_frames);
	*dictionary = (struct dictionary){ 0 };
}

void dictionary_store_usage(const struct dictionary *dictionary, struct store *store,
			    int64_t recording_id)
{
	struct inserter *usage =
		store_replacer(store, "_usage (recording_id, table_name, first_id, last_id, bits)");

	for (size_t i = 0; i < NR_SHARED_TABLES; i++) {
		const struct shared_rows *rows = &dictionary->tables[i];
		AUTO_FREE uint64_t *words = xcalloc(rows->used.len + 1, sizeof(*words));

		for (size_t k = 0; k < rows->used.len; k++)
			words[k] = htole64(rows->used.items[k]);
		INSERT(usage, int_cell(recording_id), text_cell(table_names[i]),
		       int_cell(rows->first_id), int_cell(rows->first_id + rows->len - 1),
		       bytes_cell(SQLITE_BLOB, words, rows->used.len * sizeof(*words)));
	}
}

/* Clears the bits of rows that another recording uses. */
static int keep_exclusive(sqlite3 *db, const struct binding *bindings, byte_vector *bits,
			  struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *query = database_prepare_with(
		db,
		"SELECT bits FROM _run JOIN _usage USING (recording_id) "
		"WHERE dictionary_id = (SELECT dictionary_id FROM _run WHERE recording_id = :id) "
		"AND recording_id != :id AND table_name = :table",
		bindings, err);
	int status = -1;

	while (query && (status = database_step(query, err)) > 0) {
		const char *other = sqlite3_column_blob(query, 0);
		size_t size = sqlite3_column_bytes(query, 0);

		for (size_t i = 0; i < size && i < bits->len; i++)
			bits->items[i] &= ~other[i];
	}
	return status;
}

static int delete_range(sqlite3_stmt *statement, int64_t first, int64_t last, struct error *err)
{
	sqlite3_reset(statement);
	sqlite3_bind_int64(statement, 1, first);
	sqlite3_bind_int64(statement, 2, last);
	return database_step(statement, err);
}

static bool has_bit(const byte_vector *bits, size_t index)
{
	return index / 8 < bits->len && bits->items[index / 8] >> index % 8 & 1;
}

/* Without a bitmap, the whole range goes. */
static int delete_rows(sqlite3 *db, const char *table, int64_t first_id, int64_t last_id,
		       const byte_vector *bits, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("DELETE FROM %s WHERE rowid BETWEEN ? AND ?", table);
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = database_prepare(db, sql, err);

	if (!statement || !bits)
		return statement ? delete_range(statement, first_id, last_id, err) : -1;
	for (size_t end = 0; end < bits->len * 8; end++) {
		size_t start = end;

		while (has_bit(bits, end))
			end++;
		if (end > start &&
		    delete_range(statement, first_id + start, first_id + end - 1, err))
			return -1;
	}
	return 0;
}

static int release_from(sqlite3 *db, enum shared_table table, int64_t recording_id,
			struct error *err)
{
	const struct binding *bindings =
		BINDINGS(BIND_INT(":id", recording_id), BIND_TEXT(":table", table_names[table]));
	AUTO(sqlite3_finalize)
	sqlite3_stmt *usage = database_prepare_with(
		db,
		"SELECT first_id, last_id, bits FROM _usage WHERE recording_id = :id AND table_name = :table",
		bindings, err);
	int status = usage ? database_step(usage, err) : -1;

	if (status <= 0)
		return status;

	int64_t first = sqlite3_column_int64(usage, 0), last = sqlite3_column_int64(usage, 1);
	SCOPED(vector_release) byte_vector bits = { 0 };
	const byte_vector *chosen = has_value(usage, 2) ? &bits : NULL;
	size_t size = sqlite3_column_bytes(usage, 2);

	if (size)
		bits = (byte_vector){ .items = xmemdup(sqlite3_column_blob(usage, 2), size),
				      .len = size,
				      .cap = size };
	if (keep_exclusive(db, bindings, &bits, err) ||
	    delete_rows(db, table_names[table], first, last, chosen, err))
		return -1;
	return table == SHARED_STACKS ? delete_rows(db, "_stack_wait", first, last, chosen, err) :
					0;
}

int dictionary_release_rows(sqlite3 *db, int64_t recording_id, struct error *err)
{
	for (size_t i = 0; i < NR_SHARED_TABLES; i++)
		if (release_from(db, i, recording_id, err))
			return -1;
	return database_run_with(db, embedded_text("schema/store/pass_symbols_on.sql"),
				 BINDINGS(BIND_INT(":recording_id", recording_id)), err);
}
