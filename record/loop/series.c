#include "record/loop/series.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define STAMP_SHAPE "00000000T000000.000Z"

/* UTC, which has no hour that comes twice. Within a run, not even a clock set back breaks order. */
char *series_next_path(struct series *series)
{
	uint64_t stamp_ms =
		MAX(clock_ns(CLOCK_REALTIME) / NSEC_PER_MSEC, series->last_stamp_ms + 1);
	time_t seconds = stamp_ms / 1000;
	char date[sizeof(STAMP_SHAPE)];
	struct tm parts;

	series->last_stamp_ms = stamp_ms;
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));
	return xasprintf("%s.%s.%03uZ", series->base, date, (unsigned int)(stamp_ms % 1000));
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

/* A file that we may not open is another user's, and not ours to judge. */
static bool is_abandoned(int folder_fd, const char *name)
{
	AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && (flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

struct member {
	char *name;
	bool is_hidden; /* left by a run that was killed */
	bool is_newest; /* whatever its stamp says: the clock may have been set back */
};

typedef VECTOR(struct member) member_list;

static int compare_newest_first(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(b->is_newest, a->is_newest) ?:
		       strcmp(b->name + b->is_hidden, a->name + a->is_hidden);
}

static member_list list_members(DIR *folder, const char *prefix, const char *newest)
{
	member_list members = { 0 };

	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = entry->d_name;
		bool is_hidden = *name == '.' && is_stamped(name + 1, prefix, HIDDEN_SUFFIX);

		if (is_hidden ? is_abandoned(dirfd(folder), name) : is_stamped(name, prefix, ""))
			vector_add(&members, (struct member){ xstrdup(name), is_hidden,
							      text_equal(name, newest) });
	}
	vector_sort(&members, compare_newest_first);
	return members;
}

static bool exceeds(uint64_t value, uint64_t limit)
{
	return limit && value > limit;
}

void series_prune(const struct series *series, const char *newest)
{
	const struct retention *keep = &series->keep;

	if (!keep->files && !keep->age_ns && !keep->bytes)
		return;

	const char *prefix = basename(series->base);
	AUTO_FREE char *path = xasprintf("%.*s.", (int)(prefix - series->base), series->base);
	AUTO(closedir) DIR *folder = opendir(path);

	if (!folder) {
		notice("cannot look for old files of %s: %m", series->base);
		return;
	}

	SCOPED(vector_release) member_list members = list_members(folder, prefix, basename(newest));
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), complete_files = 0, bytes = 0;

	vector_for_each(member, &members) {
		AUTO_FREE char *name = member->name;
		struct stat file;

		if (fstatat(dirfd(folder), name, &file, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		bytes += file.st_size;

		uint64_t age_ns = now_ns - MIN(now_ns, timespec_ns(file.st_mtim));
		bool is_surplus = exceeds(complete_files + 1, keep->files) ||
				  exceeds(age_ns, keep->age_ns) || exceeds(bytes, keep->bytes);

		complete_files += !member->is_hidden;
		if (is_surplus && !member->is_newest && unlinkat(dirfd(folder), name, 0) < 0 &&
		    errno != ENOENT)
			notice("cannot delete %s: %m", name);
	}
}
