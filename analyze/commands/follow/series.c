#include "analyze/commands/follow/series.h"

#include <errno.h>
#include <sys/stat.h>

#include "analyze/ingest/folder.h"

enum { FOLDER_POLL_MS = 200 };

/* A row of _followed_file. */
struct known_file {
	int64_t recording_id, size;
	bool is_in_folder;
};

static const char *name_of(const struct folder_file *file)
{
	return basename(file->final_path);
}

static int read_known(sqlite3 *db, struct map *known, struct error *err)
{
	AUTO(sqlite3_finalize)
	sqlite3_stmt *rows = database_prepare(
		db, "SELECT name, recording_id, size, size IS NULL FROM _followed_file", err);
	int status = -1;

	while (rows && (status = database_step(rows, err)) > 0) {
		const char *name = column_text(rows, 0);
		struct known_file *file = map_get(known, name, strlen(name), NULL);

		file->recording_id = sqlite3_column_int64(rows, 1);
		file->size =
			sqlite3_column_int(rows, 3) ? COMPLETE_FILE : sqlite3_column_int64(rows, 2);
	}
	return status;
}

/* A listing may miss a file while it is renamed, so its absence is checked under its new name. */
static int forget_deleted(sqlite3 *db, const char *folder, struct map *known,
			  const folder_listing *files, struct error *err)
{
	vector_for_each(file, files) {
		struct known_file *row = map_find(known, name_of(file), strlen(name_of(file)));

		if (row)
			row->is_in_folder = true;
	}
	map_for_each(struct known_file, row, known) {
		const char *name = map_key(known, row);
		AUTO_FREE char *path = row->is_in_folder ? NULL : xasprintf("%s/%s", folder, name);

		if (path && access(path, F_OK) &&
		    database_run_with(db, "DELETE FROM _followed_file WHERE name = :name",
				      BINDINGS(BIND_TEXT(":name", name)), err))
			return -1;
	}
	return 0;
}

static int skip(struct follower *follower, const struct followed_input *input, struct error *err)
{
	sqlite3 *db = follower->loader->db;
	struct error cause = *err;

	fail_within(&cause, "%s", input->source.path);
	if (follower_close_recordings(follower, err) || database_run(db, "BEGIN IMMEDIATE", err) ||
	    loader_skip(follower->loader, &cause, err) ||
	    metrics_count_skipped_file(follower->metrics, err))
		return -1;
	return database_run_with(
		db,
		"INSERT INTO _followed_file VALUES (:name, NULL, :size) "
		"ON CONFLICT DO UPDATE SET size = :size; COMMIT",
		BINDINGS(BIND_TEXT(":name", input->name), BIND_INT(":size", input->size)), err);
}

/* No recording was there to carry their diagnostic, so they must be skipped again. */
static int forget_untold_skips(sqlite3 *db, struct error *err)
{
	return database_run(db,
			    "DELETE FROM _followed_file WHERE recording_id IS NULL AND size >= 0 "
			    "AND NOT EXISTS (SELECT 1 FROM recordings)",
			    err);
}

/* Returns 1 if it has dealt with the file, and 0 if there is nothing to do for now. */
static int take_file(struct follower *follower, const struct folder_file *file,
		     const struct known_file *known, struct error *err)
{
	AUTO_CLOSE int fd = folder_file_open(file);
	struct followed_input input = {
		.source = { file->path, fd, fd >= 0 && file->is_hidden && is_being_written(fd) },
		.final_path = file->final_path,
		.name = name_of(file),
		.replaced_id = known ? known->recording_id : 0,
	};
	struct stat status;
	int64_t twin = 0;

	if (fd < 0 && errno == ENOENT)
		return 0;
	/* It is noted with the size 0, so it is loaded as soon as it can be read. */
	if (fd < 0 || fstat(fd, &status)) {
		fail(err, "%m; run the follower as the user who records");
		return known ? 0 : skip(follower, &input, err) ?: 1;
	}
	input.size = status.st_size;
	if ((file->is_hidden && !input.size) ||
	    (!input.source.is_live && known && known->size == input.size))
		return 0;
	if (!input.source.is_live && access(file->path, F_OK))
		input.source.path = file->final_path;
	if (!input.source.is_live && !input.replaced_id &&
	    ingest_find_twin(follower->loader->db, &input.source, &twin, err))
		return -1;
	if (twin)
		return follower_remember(follower, input.name, twin, COMPLETE_FILE, err) ?: 1;
	/* Free space first: on a full disk, the log cannot hold both a load and a deletion. */
	if (retention_apply(&follower->retention, false, err))
		return -1;
	if (follower_load(follower, &input, err) == 0)
		return retention_apply(&follower->retention, false, err) ?: 1;
	if (!follower->loader->is_file_at_fault)
		return fail_within(err, "%s", database_path(follower->loader->db));
	/* Its header may not be whole yet. */
	return input.source.is_live ? 0 : skip(follower, &input, err) ?: 1;
}

/* Returns how many files it has dealt with. */
static int take_new_files(struct follower *follower, const char *folder, struct error *err)
{
	SCOPED(folder_listing_release) folder_listing files = { 0 };
	SCOPED(map_clear) struct map known = MAP_OF(struct known_file);
	int count = 0;

	if (folder_list(folder, ROTATED_FILES, &files, err) ||
	    read_known(follower->loader->db, &known, err) ||
	    forget_deleted(follower->loader->db, folder, &known, &files, err))
		return -1;
	vector_for_each(file, &files) {
		const struct known_file *row =
			map_find(&known, name_of(file), strlen(name_of(file)));
		/* A listing may also have a file under both its names. */
		bool is_repeated = file > files.items && !strcmp(name_of(file), name_of(file - 1));

		if (*follower->must_stop || is_repeated || (row && row->size == COMPLETE_FILE))
			continue;

		int status = take_file(follower, file, row, err);

		if (status < 0)
			return -1;
		count += status;
		metrics_publish(follower->metrics, true);
	}
	return count;
}

int follow_series(struct follower *follower, const char *folder, struct error *err)
{
	int count = forget_untold_skips(follower->loader->db, err);

	while (count >= 0 && !*follower->must_stop) {
		count = take_new_files(follower, folder, err);
		if (count < 0 && err->code == ENOSPC)
			count = retention_make_room(&follower->retention, err);
		if (count == 0)
			follower_wait(follower, -1, FOLDER_POLL_MS);
	}
	return count < 0 ? -1 : 0;
}
