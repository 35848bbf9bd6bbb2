#include "record/loop/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"

enum { PIPE_SIZE = 1024 * 1024 };

static void file_release(struct output_file *file)
{
	auto_close(&file->fd);
	free(file->path);
	free(file->hidden_path);
	*file = (struct output_file){ .fd = -1 };
}

static int create_hidden(struct output *output)
{
	struct output_file *file = &output->current;

	file_release(file);
	file->path = output->is_series ? series_next_path(&output->series) : xstrdup(output->base);

	const char *name = basename(file->path);

	file->hidden_path = xasprintf("%.*s.%s%s" HIDDEN_SUFFIX, (int)(name - file->path),
				      file->path, name, output->is_series ? "" : ".XXXXXX");
	file->fd = output->is_series ?
			   open(file->hidden_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
			   mkostemps(file->hidden_path, strlen(HIDDEN_SUFFIX), O_CLOEXEC);
	return file->fd;
}

int output_next(struct output *output, struct error *err)
{
	/* Another recorder may have taken the same millisecond. */
	while (create_hidden(output) < 0)
		if (errno != EEXIST)
			return fail(err, "cannot create %s: %m; choose another place with -o",
				    output->current.path);
	flock(output->current.fd, LOCK_EX);
	return 0;
}

static int open_stream(struct output *output, const char *path, struct error *err)
{
	struct output_file *file = &output->current;
	bool is_stdout = text_equal(path, "-");

	file->path = xstrdup(is_stdout ? "standard output" : path);
	if (output->is_series)
		return fail_usage(err, "--rotate needs -o to name a file, which %s is not",
				  file->path);
	file->fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
			       open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0)
		return fail_errno(err, "cannot write to %s", file->path);
	if (isatty(file->fd))
		return fail_usage(err, "%s is a terminal; send the recording to a file or a pipe",
				  file->path);
	/* What the command prints must stay out of the recording. */
	if (is_stdout && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_errno(err, "cannot redirect the command's output");
	output->is_stream = true;
	output->stream_flags = fcntl(file->fd, F_GETFL);
	fcntl(file->fd, F_SETFL, output->stream_flags | O_NONBLOCK);
	fcntl(file->fd, F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

int output_open(struct output *output, const struct options *options, struct error *err)
{
	const char *path = text_equal(options->output, "/dev/stdout") ? "-" : options->output;
	struct stat file;
	bool exists = !text_equal(path, "-") && stat(path, &file) == 0;

	output->is_series = options->rotate_ns;
	if ((exists && S_ISDIR(file.st_mode)) || !*basename(path))
		return fail_usage(err, "-o needs the name of a file, and '%s' is a directory",
				  path);
	if (exists && S_ISBLK(file.st_mode))
		return fail_usage(err, "-o needs the name of a file, and '%s' is a disk", path);
	if (text_equal(path, "-") || (exists && !S_ISREG(file.st_mode)))
		return open_stream(output, path, err);

	bool is_link = exists && lstat(path, &file) == 0 && S_ISLNK(file.st_mode);

	output->base = is_link && !output->is_series ? realpath(path, NULL) : xstrdup(path);
	if (!output->base)
		return fail_errno(err, "cannot follow the link %s", path);
	output->series = (struct series){ .base = output->base, .keep = options->keep };
	return output_next(output, err);
}

void output_prune(const struct output *output)
{
	if (output->is_series)
		series_prune(&output->series, "");
}

static int reveal(struct output_file *file, struct error *err)
{
	if (rename(file->hidden_path, file->path) < 0)
		return fail_errno(err, "cannot rename %s to %s", file->hidden_path, file->path);
	free(TAKE(file->hidden_path));
	return 0;
}

int output_start(struct output *output, struct error *err)
{
	const char *path = output->current.path;

	if (!output->is_stream && !output->is_series) {
		AUTO_FREE char *old = xasprintf("%s.old", path);
		struct stat file;

		if (stat(path, &file) == 0 && file.st_size && rename(path, old) < 0)
			return fail_errno(err, "cannot rename %s to %s", path, old);
		if (reveal(&output->current, err) < 0)
			return -1;
	}
	output->started = true;
	return 0;
}

static int check_not_deleted(const struct output_file *file, struct error *err)
{
	struct stat status;

	if (fstat(file->fd, &status) < 0 || status.st_nlink)
		return 0;
	fail(err,
	     "%s was deleted while it was being written, so its data is lost; use -o to "
	     "choose a place that nothing cleans up",
	     file->hidden_path ?: file->path);
	err->code = ENOENT;
	return -1;
}

int output_check(const struct output *output, struct error *err)
{
	return output->is_stream || output->is_series ? 0 :
							check_not_deleted(&output->current, err);
}

void output_retire(struct output *output)
{
	file_release(&output->closing);
	output->closing = EXCHANGE(output->current, (struct output_file){ .fd = -1 });
}

static int close_file(struct output *output, struct output_file *file, struct error *err)
{
	if (output->is_stream)
		fcntl(file->fd, F_SETFL, output->stream_flags);
	return close(TAKE_FD(file->fd)) < 0 ? fail_errno(err, "cannot write %s", file->path) : 0;
}

/* A second recorder with the same -o renames our file, for example. */
static void follow_rename(struct output_file *file)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file->fd);
	struct stat ours, named;

	if (fstat(file->fd, &ours) < 0 ||
	    (stat(file->path, &named) == 0 && named.st_ino == ours.st_ino))
		return;

	char *moved = realpath(link, NULL);

	notice("%s was renamed to %s during the recording", file->path, moved ?: "another name");
	if (moved)
		free(EXCHANGE(file->path, moved));
}

/* Returns 0 once the closing file is on the disk, or EINPROGRESS, or why it is not. */
static int sync_closing(struct output *output, bool wait)
{
	const struct aiocb *sync = &output->sync;
	int code;

	if (!output->is_syncing) {
		output->sync = (struct aiocb){ .aio_fildes = output->closing.fd,
					       .aio_sigevent.sigev_notify = SIGEV_NONE };
		if (wait || aio_fsync(O_DSYNC, &output->sync) < 0)
			return fdatasync(output->closing.fd) < 0 ? errno : 0;
	}
	while ((code = aio_error(sync)) == EINPROGRESS && wait)
		aio_suspend(&sync, 1, NULL);
	output->is_syncing = code == EINPROGRESS;
	return code;
}

static int close_in_series(struct output *output, bool wait, struct error *err)
{
	struct output_file *file = &output->closing;
	int code = sync_closing(output, wait);

	if (code == EINPROGRESS)
		return 0;

	/* It is renamed while it is still locked. */
	AUTO_CLOSE int fd = file->fd;
	bool is_deleted = check_not_deleted(file, err) < 0;

	file->fd = -1;
	if (is_deleted)
		return -1;
	if (code && code != EINVAL) /* which says that the file system has no use for a sync */
		return fail(err, "cannot write %s: %s", file->hidden_path, strerror(code));
	if (reveal(file, err) < 0)
		return -1;
	series_prune(&output->series, file->path);
	return 0;
}

int output_close(struct output *output, bool wait, struct error *err)
{
	struct output_file *file = &output->closing;

	if (output->is_series)
		return close_in_series(output, wait, err);
	if (!output->is_stream) {
		if (check_not_deleted(file, err) < 0)
			return -1;
		follow_rename(file);
	}
	return close_file(output, file, err);
}

void output_abandon(struct output *output)
{
	struct error ignored;

	close_file(output, &output->closing, &ignored);
}

void output_release(struct output *output)
{
	struct error ignored;

	if (output->current.fd >= 0 && output->current.hidden_path && !output->started)
		unlink(output->current.hidden_path);
	if (output->current.fd >= 0)
		close_file(output, &output->current, &ignored);
	file_release(&output->current);
	file_release(&output->closing);
	free(output->base);
}
