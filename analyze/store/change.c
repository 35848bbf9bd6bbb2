#include "analyze/store/change.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "analyze/store/journal.h"
#include "analyze/store/schema.h"

enum { STEPS_BETWEEN_WRITEBACKS = 1 << 20 }; /* of SQLite's machine: about 2 MB */

static bool has_contents(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && (status.st_size || !S_ISREG(status.st_mode));
}

static int check_is_ours(const char *path, struct error *err)
{
	if (!has_contents(path) || schema_marks_file(path))
		return 0;
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return fail(err, "%s: %m; use sudo, or name another database with -d", path);
	return fail(
		err,
		"%s is not a cganalyze database, so it is left alone; move it away, or name another with -d",
		path);
}

/* A follower never ends, so it holds a second kind of lock, which tells others not to wait. */
static bool has_other_follower(int fd, bool is_follower)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };

	if (is_follower)
		return fcntl(fd, F_OFD_SETLK, &lock) && errno == EAGAIN;
	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_len == 1;
}

bool change_has_follower(const char *path)
{
	AUTO_FREE char *target = realpath(path, NULL);
	AUTO_FREE char *lock_path = xasprintf("%s" LOCK_ENDING, target ?: path);
	AUTO_CLOSE int fd = open(lock_path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return target && fd >= 0 && has_other_follower(fd, false);
}

/* Whoever held the lock has renamed or removed its file, so the name must still lead to it. */
static int take_lock(struct change *change, bool is_follower, struct error *err)
{
	for (;;) {
		AUTO_CLOSE int fd =
			open(change->draft_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
		struct stat held, named;

		if (fd < 0)
			return fail(err, "cannot create %s: %m; name another database with -d",
				    change->draft_path);
		if (has_other_follower(fd, is_follower))
			return fail(
				err,
				"%s already has a follower, which is its only writer; stop that one, or name another database with -d",
				change->path);
		if (flock(fd, LOCK_EX | LOCK_NB)) {
			notice("waiting for another load into %s", change->path);
			if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
				return fail_errno(err, "cannot lock %s", change->draft_path);
		}
		if (fstat(fd, &held) || stat(change->draft_path, &named) ||
		    held.st_ino != named.st_ino)
			continue;
		if (!held.st_size) {
			change->lock_fd = TAKE_FD(fd);
			return 0;
		}
		/* What a load that died has left. */
		if (unlink(change->draft_path))
			return fail_errno(err, "cannot remove %s", change->draft_path);
	}
}

/* Opening for writing also undoes an append that was killed. */
static int check_may_replace(const char *path, enum change_kind kind, struct error *err)
{
	AUTO_FREE char *old_path = xasprintf("%s.old", path);

	if (!has_contents(path))
		return 0;
	if (check_is_ours(old_path, err))
		return -1;

	AUTO(sqlite3_close_v2) sqlite3 *db = database_connect(path, DATABASE_WRITE, err);
	int64_t recordings;

	if (db && schema_version_of(db, err) > 0)
		journal_end(db);
	if (!db || schema_version_of(db, err) < 0 ||
	    database_number(db, "SELECT count(*) FROM recordings", &recordings, err))
		return kind == CHANGE_REPLACE_ANY ?
			       0 :
			       fail_within(err, "%s is replaced only with --force", path);
	if (recordings > 1 && kind != CHANGE_REPLACE_ANY)
		return fail(err,
			    "%s holds %" PRId64
			    " recordings; add to it with --append, or replace it with --force",
			    path, recordings);
	return 0;
}

/* So that the disk works during the load, and the final sync has little to wait for. */
static int start_writeback(void *change)
{
	sync_file_range(((struct change *)change)->lock_fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return 0;
}

static int open_draft(struct change *change, struct error *err)
{
	change->is_new = true;
	change->db = database_connect(change->draft_path, DATABASE_WRITE, err);
	/* The journal only takes one recording back; a crash costs the whole draft anyway. */
	if (!change->db ||
	    database_run(change->db, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF", err))
		return -1;
	sqlite3_progress_handler(change->db, STEPS_BETWEEN_WRITEBACKS, start_writeback, change);
	return schema_create(change->db, err);
}

struct change *change_begin(const char *path, enum change_kind kind, struct error *err)
{
	AUTO(change_free) struct change *change = NEW(struct change);
	struct stat status;
	bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);

	change->lock_fd = -1;
	change->path = is_link ? realpath(path, NULL) : xstrdup(path);
	if (!change->path) {
		fail(err, "cannot follow the link %s: %m; name its target with -d", path);
		return NULL;
	}
	change->draft_path = xasprintf("%s" LOCK_ENDING, change->path);
	if (check_is_ours(change->path, err) || take_lock(change, kind == CHANGE_FOLLOW, err))
		return NULL;

	if (kind == CHANGE_FOLLOW && !has_contents(change->path) &&
	    (open_draft(change, err) || change_publish(change, err) ||
	     take_lock(change, true, err)))
		return NULL;
	if (kind == CHANGE_EDIT || (kind >= CHANGE_APPEND && has_contents(change->path)))
		change->db = database_open(change->path, DATABASE_WRITE, err);
	else if (check_may_replace(change->path, kind, err) || open_draft(change, err))
		return NULL;
	return change->db ? TAKE(change) : NULL;
}

/* SQLite would apply the previous database's journal to the new one. */
static int check_no_journal(const char *path, struct error *err)
{
	static const char *const endings[] = { "-journal", "-wal" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		AUTO_FREE char *journal = xasprintf("%s%s", path, endings[i]);

		if (!has_contents(path))
			unlink(journal);
		if (has_contents(journal))
			return fail(
				err,
				"%s exists, so another program is writing to the database; let it finish, and load again",
				journal);
	}
	return 0;
}

static int keep_previous(const char *path, struct error *err)
{
	AUTO_FREE char *old_path = xasprintf("%s.old", path);

	if (!has_contents(path))
		return 0;
	/* With a link, readers find a database at every instant. Not all file systems have them. */
	if ((unlink(old_path) && errno != ENOENT) ||
	    (link(path, old_path) && rename(path, old_path)))
		return fail_errno(err, "cannot keep the previous database as %s", old_path);
	return 0;
}

int change_publish(struct change *change, struct error *err)
{
	if (!change->is_new)
		return 0;
	sqlite3_close_v2(TAKE(change->db));
	if (fdatasync(change->lock_fd))
		return fail_errno(err, "cannot write %s", change->draft_path);
	if (check_no_journal(change->path, err) || keep_previous(change->path, err))
		return -1;
	if (rename(change->draft_path, change->path))
		return fail_errno(err, "cannot rename %s", change->draft_path);
	close(TAKE_FD(change->lock_fd));
	change->is_new = false;
	return 0;
}

void change_free(struct change *change)
{
	if (!change)
		return;
	if (change->db && !change->is_new)
		journal_end(change->db);
	sqlite3_close_v2(change->db);
	if (change->lock_fd >= 0) {
		unlink(change->draft_path);
		close(change->lock_fd);
	}
	free(change->path);
	free(change->draft_path);
	free(change);
}
