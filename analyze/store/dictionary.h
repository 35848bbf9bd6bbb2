/*
 * The symbols, frames, trunks and stacks that consecutive recordings share.
 *
 * A dictionary is one range of ids in each of the four tables, and in memory a digest of each row.
 * Once it is large, the next recording starts another. So the tables need no index, and neither
 * loading nor dropping gets slower as the database grows.
 *
 * Each recording stores a bitmap of the rows that it uses. Dropping it deletes the rows that are in
 * no other bitmap of its dictionary.
 */
#pragma once

#include "analyze/store/store.h"
#include "base/numbering.h"

enum shared_table { SHARED_SYMBOLS, SHARED_FRAMES, SHARED_TRUNKS, SHARED_STACKS, NR_SHARED_TABLES };

/* A row's number is its id less first_id. */
struct shared_rows {
	int64_t first_id;
	uint32_t len; /* the next number */
	struct numbering by_digest;
	VECTOR(uint64_t) used; /* by the recording that is being loaded */
};

typedef VECTOR(struct digest) digest_vector;

struct dictionary {
	int64_t id; /* that of its first recording; 0 if none is open */
	unsigned int nr_recordings; /* the one being loaded included */
	struct shared_rows tables[NR_SHARED_TABLES];
	/* For `by_digest`, if a recording follows. A digest of all zeros is left out. */
	digest_vector offered_frames;
	uint32_t first_offered; /* the number of the first of them */
};

/*
 * Prepares for a recording, within its transaction. It goes on with the dictionary that is open, or
 * else with the database's latest, if that has room.
 */
int dictionary_begin(struct dictionary *dictionary, sqlite3 *db, int64_t recording_id,
		     struct error *err);

/* Due whenever the tables lose rows, as by a rollback or a drop. It can be begun again. */
void dictionary_close(struct dictionary *dictionary);

void dictionary_store_usage(const struct dictionary *dictionary, struct store *store,
			    int64_t recording_id);

/* Deletes the rows that only this recording uses, within the caller's transaction. */
int dictionary_release_rows(sqlite3 *db, int64_t recording_id, struct error *err);

/* Takes the next number for a digest that is new. The caller then inserts the row. */
static inline uint32_t shared_rows_get(struct shared_rows *rows, struct digest key, bool *added)
{
	uint32_t number = numbering_get_or(&rows->by_digest, key, rows->len, added);

	rows->len += *added;
	return number;
}

/*
 * The id with which to insert a row. SQLite finds the next id faster than it checks a given one,
 * but cannot find the first: the rows of older dictionaries may have been deleted.
 */
static inline struct cell shared_rows_new_id(const struct shared_rows *rows, uint32_t number)
{
	return int_cell_if(!number, rows->first_id);
}

/* Returns whether this is the recording's first use of the row. */
static inline bool shared_rows_use(struct shared_rows *rows, uint32_t number)
{
	uint64_t bit = 1ULL << number % 64;

	while (rows->used.len <= number / 64)
		vector_add(&rows->used, 0);

	bool is_first = !(rows->used.items[number / 64] & bit);

	rows->used.items[number / 64] |= bit;
	return is_first;
}

/* All that the views show of a symbol and of a frame. Texts may be NULL. */
struct symbol_content {
	struct digest binary; /* from binary_digest() */
	const char *name, *kind;
	bool has_start;
	uint64_t start;
};

struct frame_content {
	uint32_t symbol; /* its number */
	bool has_offset, is_inlined;
	uint64_t offset;
	const char *file;
	unsigned int line;
};

struct digest binary_digest(const char *dso, const char *build_id, const char *runtime);
struct digest symbol_digest(const struct symbol_content *symbol);
struct digest frame_digest(const struct frame_content *frame);

#define NO_FRAME UINT32_MAX

/* A stack's frames are that of the ip or NO_FRAME, then the stack, innermost first. */
static inline struct digest frames_digest(const uint32_t *frames, size_t count, unsigned int ending)
{
	return digest_of(frames, count * sizeof(*frames), ending);
}
