/*
 * libFuzzer's way into a whole load: reader, ordering, tracing data, symbols, cgroups and SQLite.
 * It writes each input into the current directory.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "analyze/ingest/load.h"
#include "analyze/store/schema.h"
#include "base/file.h"

/* An input that holds this is a --threads directory: data, data.0, data.1. seeds.py has it too. */
#define NEXT_FILE "<next file>"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

static void check(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "fuzz: %s\n", what);
	abort();
}

/* Returns the path to load. */
static const char *write_input(const uint8_t *input, size_t size)
{
	static const char *const files[] = { "input/data", "input/data.0", "input/data.1" };
	const uint8_t *end = input + size;
	size_t count = 0;

	mkdir("input", 0700);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(files[i]);
	for (; input && count < ARRAY_SIZE(files); count++) {
		const uint8_t *mark = memmem(input, end - input, NEXT_FILE, strlen(NEXT_FILE));
		AUTO_CLOSE int fd = open(files[count], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

		check(file_write_all(fd, input, (mark ?: end) - input) == 0, "cannot write a file");
		input = mark ? mark + strlen(NEXT_FILE) : NULL;
	}
	return count > 1 ? "input" : files[0];
}

/* Turning each commit into a rollback keeps the database empty, without making it anew. */
static int veto_commit(void *has_committed)
{
	*(bool *)has_committed = true;
	return 1;
}

static sqlite3 *empty_database(void)
{
	static sqlite3 *db;
	struct error err;

	if (!db) {
		check(sqlite3_open(":memory:", &db) == SQLITE_OK, "cannot open a database");
		database_add_functions(db);
		check(schema_create(db, &err) == 0, err.message);
	}
	return db;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	struct load_options options = {
		.ingest = { .live = LIVE_NEVER, .with_inlines = size & 1 },
		.is_strict = size % 16 == 2,
		.is_quiet = true,
	};
	sqlite3 *db = empty_database();
	bool has_committed = false;
	struct error err = { 0 };

	sqlite3_commit_hook(db, veto_commit, &has_committed);

	AUTO(loader_free) struct loader *loader = loader_new(db, &options, &err);

	check(loader, err.message);
	loader_load(loader, write_input(input, size), &err);
	/* The reader may refuse a file, but what it lets through must fit the tables. */
	check(has_committed || !(strstr(err.message, "constraint failed") ||
				 strstr(err.message, "datatype mismatch")),
	      err.message);
	return 0;
}
