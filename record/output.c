#include "record/output.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define STAMP_SHAPE "00000000T000000.000Z"
#define HIDDEN_SUFFIX ".part"

enum { PIPE_SIZE = 1024 * 1024 };

static const char *name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* UTC, which has no hour that comes twice. Within a run, not even a clock set back breaks order. */
static char *next_in_series(struct output *output)
{
	uint64_t stamp_ms =
		MAX(clock_ns(CLOCK_REALTIME) / NSEC_PER_MSEC, output->last_stamp_ms + 1);
	time_t seconds = stamp_ms / 1000;
	char date[sizeof(STAMP_SHAPE)];
	struct tm parts;

	output->last_stamp_ms = stamp_ms;
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));
	return xasprintf("%s.%s.%03uZ", output->base, date, (unsigned int)(stamp_ms % 1000));
}

int output_next(struct output *output, struct error *err)
{
	free(output->path);
	output->path = output->is_series ? next_in_series(output) : xstrdup(output->base);

	const char *name = name_of(output->path);
	AUTO_FREE char *hidden = xasprintf("%.*s.%s%s" HIDDEN_SUFFIX, (int)(name - output->path),
					   output->path, name, output->is_series ? "" : ".XXXXXX");

	output->fd = output->is_series ?
			     open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
			     mkostemps(hidden, strlen(HIDDEN_SUFFIX), O_CLOEXEC);
	if (output->fd < 0)
		return fail(err, "cannot create %s: %m; choose another place with -o",
			    output->path);
	output->hidden_path = TAKE(hidden);
	return 0;
}

static int open_stream(struct output *output, const char *path, struct error *err)
{
	bool is_stdout = text_equal(path, "-");

	output->is_stream = true;
	output->path = xstrdup(is_stdout ? "standard output" : path);
	if (output->is_series)
		return fail_usage(err, "--rotate needs -o to name a file, which %s is not",
				  output->path);
	output->fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
				 open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (output->fd < 0)
		return fail_errno(err, "cannot write to %s", output->path);
	if (isatty(output->fd))
		return fail_usage(err, "%s is a terminal; send the recording to a file or a pipe",
				  output->path);
	/* What the command prints must stay out of the recording. */
	if (is_stdout && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_errno(err, "cannot redirect the command's output");
	fcntl(output->fd, F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

int output_open(struct output *output, const struct options *options, struct error *err)
{
	const char *path = text_equal(options->output, "/dev/stdout") ? "-" : options->output;
	struct stat file;
	bool exists = !text_equal(path, "-") && stat(path, &file) == 0;

	output->is_series = options->rotate_ns;
	output->keep = options->keep;
	if ((exists && S_ISDIR(file.st_mode)) || !*name_of(path))
		return fail_usage(err, "-o needs the name of a file, and '%s' is a directory's",
				  path);
	if (exists && S_ISBLK(file.st_mode))
		return fail_usage(err, "-o needs the name of a file, and '%s' is a disk's", path);
	if (text_equal(path, "-") || (exists && !S_ISREG(file.st_mode)))
		return open_stream(output, path, err);

	bool is_link = exists && lstat(path, &file) == 0 && S_ISLNK(file.st_mode);

	output->base = is_link && !output->is_series ? realpath(path, NULL) : xstrdup(path);
	if (!output->base)
		return fail_errno(err, "cannot follow the link %s", path);
	return output_next(output, err);
}

static int reveal(struct output *output, struct error *err)
{
	if (rename(output->hidden_path, output->path) < 0)
		return fail_errno(err, "cannot rename %s to %s", output->hidden_path, output->path);
	free(TAKE(output->hidden_path));
	return 0;
}

int output_start(struct output *output, struct error *err)
{
	if (!output->is_stream && !output->is_series) {
		AUTO_FREE char *old = xasprintf("%s.old", output->path);
		struct stat file;

		if (stat(output->path, &file) == 0 && file.st_size && rename(output->path, old) < 0)
			return fail_errno(err, "cannot rename %s to %s", output->path, old);
		if (reveal(output, err) < 0)
			return -1;
	}
	output->started = true;
	return 0;
}

/* Whether `name` is exactly PREFIX.STAMP followed by `suffix`. */
static bool is_stamped(const char *name, const char *prefix, const char *suffix)
{
	name = text_after(name, prefix);
	if (!name)
		return false;
	for (const char *shape = "." STAMP_SHAPE; *shape; shape++, name++)
		if (*shape == '0' ? !isdigit((unsigned char)*name) : *name != *shape)
			return false;
	return text_equal(name, suffix);
}

struct member {
	char *name;
	bool is_hidden; /* left by a run that was killed */
};

static int compare_newest_first(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return strcmp(b->name + b->is_hidden, a->name + a->is_hidden);
}

/* Keeps the newest complete files, and what killed runs have left among them. */
static void prune_series(const struct output *output)
{
	AUTO_FREE char *folder = xstrdup(output->base);
	AUTO(closedir) DIR *directory = opendir(dirname(folder));
	SCOPED(vector_release) VECTOR(struct member) members = { 0 };
	const char *prefix = name_of(output->base), *newest = name_of(output->path);
	uint64_t kept = 1;

	if (!directory)
		notice("cannot look for old files of %s: %m", output->base);
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		const char *name = entry->d_name;
		bool is_hidden = *name == '.' && is_stamped(name + 1, prefix, HIDDEN_SUFFIX);

		if (is_hidden || (is_stamped(name, prefix, "") && !text_equal(name, newest)))
			vector_add(&members, (struct member){ xstrdup(name), is_hidden });
	}
	vector_sort(&members, compare_newest_first);
	vector_for_each(member, &members) {
		if (kept < output->keep)
			kept += !member->is_hidden;
		else if (unlinkat(dirfd(directory), member->name, 0) < 0 && errno != ENOENT)
			notice("cannot delete %s: %m", member->name);
		free(member->name);
	}
}

int output_close(struct output *output, struct error *err)
{
	if (close(TAKE_FD(output->fd)) < 0)
		return fail_errno(err, "cannot write %s", output->path);
	if (output->is_series && reveal(output, err) < 0)
		return -1;
	if (output->keep)
		prune_series(output);
	return 0;
}

void output_release(struct output *output)
{
	auto_close(&output->fd);
	if (output->hidden_path && !output->started)
		unlink(output->hidden_path);
	free(output->hidden_path);
	free(output->path);
	free(output->base);
}
