#include "analyze/export/destination.h"

#include <byteswap.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "analyze/store/schema.h"
#include "base/text.h"
#include "perfdata/format.h"

static bool is_file(const struct stat *file, const char *path)
{
	struct stat other;

	return stat(path, &other) == 0 && file->st_dev == other.st_dev &&
	       file->st_ino == other.st_ino;
}

static bool is_recording(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t magic;

	return fd >= 0 && read(fd, &magic, sizeof(magic)) == sizeof(magic) &&
	       (magic == PERF_MAGIC || magic == bswap_64(PERF_MAGIC) ||
		memcmp(&magic, PERF_MAGIC_LEGACY, sizeof(magic)) == 0);
}

static const char *volatile draft_to_remove;

static void remove_draft_and_die(int signal)
{
	if (draft_to_remove)
		unlink(draft_to_remove);
	raise(signal);
}

/* The signals wait until the draft's name is known. Those that are ignored stay so. */
static int create_draft(char *path)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_handler = remove_draft_and_die, .sa_flags = SA_RESETHAND };
	sigset_t before;

	sigfillset(&action.sa_mask);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &before);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], SIG_IGN) != SIG_IGN)
			sigaction(signals[i], &action, NULL);

	int fd = mkstemp(path);

	draft_to_remove = fd < 0 ? NULL : path;
	sigprocmask(SIG_SETMASK, &before, NULL);
	return fd;
}

/* A new file is private, like the recording that it tells of; `existing` keeps its permissions. */
static FILE *open_draft(struct destination *destination, const struct stat *existing)
{
	/* Through realpath(), a link stays a link. */
	destination->path =
		existing ? realpath(destination->name, NULL) : xstrdup(destination->name);
	if (!destination->path)
		return NULL;

	AUTO_FREE char *draft_path = xasprintf("%s.XXXXXX", destination->path);
	AUTO_CLOSE int fd = create_draft(draft_path);

	if (fd < 0)
		return NULL;
	destination->draft_path = TAKE(draft_path);
	if (existing && fchmod(fd, existing->st_mode & ACCESSPERMS) < 0)
		return NULL;
	return fdopen(TAKE_FD(fd), "w");
}

struct destination *destination_open(const char *path, const char *database, struct error *err)
{
	AUTO(destination_free) struct destination *destination = NEW(struct destination);
	bool is_stdout = !path || text_equal(path, "-");
	struct stat existing;
	bool exists = (is_stdout ? fstat(STDOUT_FILENO, &existing) : stat(path, &existing)) == 0;

	destination->name = is_stdout ? "the output" : path;
	if (exists && is_file(&existing, database)) {
		fail_usage(err, "%s is the database; name another file with -o", destination->name);
		return NULL;
	}
	if (exists && !is_stdout && S_ISREG(existing.st_mode) &&
	    (is_recording(path) || schema_marks_file(path))) {
		fail_usage(err, "%s is a %s; name another file with -o", path,
			   is_recording(path) ? "recording" : "database");
		return NULL;
	}
	if (is_stdout)
		destination->stream = stdout;
	else if (exists && !S_ISREG(existing.st_mode))
		destination->stream = fopen(path, "w");
	else
		destination->stream = open_draft(destination, exists ? &existing : NULL);
	if (!destination->stream) {
		fail_errno(err, "cannot write %s", path);
		return NULL;
	}
	return TAKE(destination);
}

int destination_commit(struct destination *destination, struct error *err)
{
	if (fflush(destination->stream) || ferror(destination->stream) ||
	    (destination->stream != stdout && fclose(TAKE(destination->stream))) ||
	    (destination->draft_path && rename(destination->draft_path, destination->path) < 0))
		return fail_errno(err, "cannot write %s", destination->name);
	draft_to_remove = NULL;
	free(TAKE(destination->draft_path));
	return 0;
}

void destination_free(struct destination *destination)
{
	if (!destination)
		return;
	if (destination->stream && destination->stream != stdout)
		fclose(destination->stream);
	if (destination->draft_path)
		unlink(destination->draft_path);
	draft_to_remove = NULL;
	free(destination->draft_path);
	free(destination->path);
	free(destination);
}
