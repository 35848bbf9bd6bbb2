/*
 * CPU quotas and throttling, from the cpu controller's files. Where that controller has a v1
 * hierarchy of its own, a cgroup's namesake there speaks for it, as container runtimes arrange.
 */
#include <fcntl.h>
#include <mntent.h>

#include "base/file.h"
#include "base/text.h"
#include "record/meters/meters.h"

enum { MAX_FILE_SIZE = 4096 };

struct throttling {
	struct addon addon;
	struct session *session;
	int v1_fd; /* of the cpu controller's mount, or -1 if it is on v2 */
	struct map totals; /* by id, a throttling_row since the cgroup's birth; of the last walk */
	struct map new_totals;
	VECTOR(struct throttling_row) rows;
	bool starting;
};

static char *read_control(const struct throttling *throttling, const char *path, const char *name)
{
	AUTO_FREE char *relative = xasprintf(".%s/%s", path, name);
	int fd = throttling->v1_fd >= 0 ? throttling->v1_fd : throttling->session->hierarchy->fd;

	return file_read(fd, relative, MAX_FILE_SIZE, NULL);
}

/* "max" and -1 give 0. */
static uint64_t leading_number(const char *text)
{
	return text && *text != '-' ? strtoull(text, NULL, 10) : 0;
}

static void read_quota(const struct throttling *throttling, const char *path,
		       struct throttling_row *row)
{
	if (throttling->v1_fd >= 0) {
		AUTO_FREE char *quota = read_control(throttling, path, "cpu.cfs_quota_us");
		AUTO_FREE char *period = read_control(throttling, path, "cpu.cfs_period_us");

		row->quota_ns = leading_number(quota) * NSEC_PER_USEC;
		row->period_ns = leading_number(period) * NSEC_PER_USEC;
	} else {
		AUTO_FREE char *both = read_control(throttling, path, "cpu.max");

		row->quota_ns = leading_number(both) * NSEC_PER_USEC;
		row->period_ns = leading_number(both ? strchr(both, ' ') : NULL) * NSEC_PER_USEC;
	}
}

static bool read_totals(const struct throttling *throttling, const char *path,
			struct throttling_row *row)
{
	AUTO_FREE char *stat = read_control(throttling, path, "cpu.stat");

	for (char *rest = stat, *line; (line = strsep(&rest, "\n"));) {
		const char *value;

		if ((value = text_after(line, "nr_periods ")))
			row->periods = leading_number(value);
		else if ((value = text_after(line, "nr_throttled ")))
			row->throttled_periods = leading_number(value);
		else if ((value = text_after(line, "throttled_usec ")))
			row->throttled_ns = leading_number(value) * NSEC_PER_USEC;
		else if ((value = text_after(line, "throttled_time ")))
			row->throttled_ns = leading_number(value);
	}
	return stat;
}

static int visit_cgroup(void *context, uint64_t id, const char *path)
{
	struct throttling *throttling = context;
	const struct throttling_row *before = map_find_u64(&throttling->totals, id);
	struct throttling_row row = { .cgroup_id = id };

	read_quota(throttling, path, &row);
	/* At the start, also those without a quota: they may have had one, and get one again. */
	if (!row.period_ns || !(row.quota_ns || before || throttling->starting) ||
	    !read_totals(throttling, path, &row) || !(row.quota_ns || row.periods))
		return 0;
	*(struct throttling_row *)map_get_u64(&throttling->new_totals, id, NULL) = row;
	if (before && before->periods <= row.periods) {
		row.periods -= before->periods;
		row.throttled_periods -= before->throttled_periods;
		row.throttled_ns -= before->throttled_ns;
	}
	if (row.quota_ns || row.periods || row.throttled_ns)
		vector_add(&throttling->rows, row);
	return 0;
}

static void walk(struct throttling *throttling, const char *top)
{
	struct session *session = throttling->session;
	struct error err;

	if (hierarchy_walk(session->hierarchy, top, visit_cgroup, throttling, &err) < 0)
		diagnose(&session->diagnostics, "throttling_unread", AFFECTS_WAITS, 1, "%s",
			 err.message);
}

static void read_rows(struct throttling *throttling)
{
	throttling->rows.len = 0;
	if (!throttling->session->cgroups.len)
		walk(throttling, "/");
	vector_for_each(cgroup, &throttling->session->cgroups)
		walk(throttling, cgroup->path);
	map_clear(&throttling->totals);
	throttling->totals = EXCHANGE(throttling->new_totals, MAP_OF(struct throttling_row));
}

static int throttling_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	struct throttling *throttling = container_of(addon, struct throttling, addon);

	(void)start_ns;
	(void)err;
	read_rows(throttling);
	throttling->starting = false;
	return 0;
}

static int throttling_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns,
			    struct error *err)
{
	struct throttling *throttling = container_of(addon, struct throttling, addon);

	(void)err;
	read_rows(throttling);
	vector_for_each(row, &throttling->rows)
		session_use_cgroup(throttling->session, row->cgroup_id);
	writer_note_rows(throttling->session->writer, NOTE_THROTTLING, start_ns, end_ns,
			 throttling->rows.items, throttling->rows.len,
			 sizeof(struct throttling_row));
	return 0;
}

static void throttling_free(struct addon *addon)
{
	struct throttling *throttling = container_of(addon, struct throttling, addon);

	auto_close(&throttling->v1_fd);
	map_clear(&throttling->totals);
	vector_release(&throttling->rows);
	free(throttling);
}

static int open_v1_cpu_mount(void)
{
	AUTO(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (text_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "cpu"))
			return open(mount->mnt_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return -1;
}

void throttling_join(struct session *session)
{
	static const struct addon_ops ops = { .start = throttling_start,
					      .flush = throttling_flush,
					      .free = throttling_free };

	if (!session->hierarchy)
		return;

	struct throttling *throttling = NEW(struct throttling);

	*throttling = (struct throttling){
		.addon = { &ops },
		.session = session,
		.v1_fd = open_v1_cpu_mount(),
		.totals = MAP_OF(struct throttling_row),
		.new_totals = MAP_OF(struct throttling_row),
		.starting = true,
	};
	session_add_addon(session, &throttling->addon);
}
