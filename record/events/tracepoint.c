#include "record/events/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <mntent.h>

#include "base/file.h"
#include "base/text.h"

static char *find_events_directory(void)
{
	AUTO(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");
	char *below_debugfs = NULL;

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		if (text_equal(mount->mnt_type, "tracefs")) {
			free(below_debugfs);
			return xasprintf("%s/events", mount->mnt_dir);
		}
		if (text_equal(mount->mnt_type, "debugfs") && !below_debugfs)
			below_debugfs = xasprintf("%s/tracing/events", mount->mnt_dir);
	}
	return below_debugfs;
}

char *tracefs_read(const char *name)
{
	AUTO_FREE char *directory = find_events_directory();
	AUTO_FREE char *path = directory ? xasprintf("%s/%s", directory, name) : NULL;

	return path ? file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL) : NULL;
}

/* `path` is EVENTS/SYSTEM/NAME/format, and is taken apart. */
static int add_tracepoint(event_list *events, char *path, struct error *err)
{
	AUTO_FREE char *format = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);

	if (!format)
		return fail_errno(err, "cannot read %s", path);

	const char *id = strstr(format, "\nID: ");

	if (!id)
		return fail(err, "%s gives no id", path);

	char *folder = dirname(path);
	const char *name = basename(folder), *system = basename(dirname(folder));
	AUTO_FREE char *full_name = xasprintf("%s:%s", system, name);
	struct event *event = *vector_add(events, event_new(full_name));

	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = strtoull(id + strlen("\nID: "), NULL, 10);
	event->trace_system = xstrdup(system);
	event->trace_format = TAKE(format);
	return 0;
}

int tracepoint_events_find(event_list *events, const char *system, const char *name,
			   struct error *err)
{
	AUTO_FREE char *directory = find_events_directory();

	if (!directory)
		return fail(err, "tracepoints need tracefs, which is not mounted; "
				 "run 'mount -t tracefs nodev /sys/kernel/tracing'");

	AUTO_CLOSE int readable = open(directory, O_RDONLY | O_CLOEXEC);

	if (readable < 0)
		return fail(err, "cannot read %s: %m; run as root or with CAP_DAC_READ_SEARCH",
			    directory);

	AUTO_FREE char *pattern = xasprintf("%s/%s/%s/format", directory, system, name);
	SCOPED(globfree) glob_t found = { 0 };

	if (glob(pattern, 0, NULL, &found))
		return fail_usage(err, "this kernel has no such tracepoint; see %s", directory);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (add_tracepoint(events, found.gl_pathv[i], err) < 0)
			return -1;
	return 0;
}
