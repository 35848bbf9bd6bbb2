#include "record/meters/cgroup_counters.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "record/events/open.h"

/* One event in one cgroup. Readings are since the event was opened, summed over CPUs. */
struct tally {
	struct reading own; /* without the counted descendants */
	struct reading reported;
};

struct counted_cgroup {
	uint64_t id;
	struct scope scope; /* its descriptor is ours */
	ssize_t parent; /* the index of the nearest counted ancestor, which is lower; or -1 */
	struct tally *tallies; /* one for each counter */
};

struct cgroup_counters {
	const struct session *session;
	const counter_list *list;
	VECTOR(struct counted_cgroup) cgroups;
	VECTOR(uint64_t) idle_ticks; /* by CPU, at the last read; 0 before the first */
};

static void drop_last_cgroup(struct cgroup_counters *counters)
{
	struct counted_cgroup *cgroup = &counters->cgroups.items[--counters->cgroups.len];

	vector_for_each(counter, counters->list)
		event_close(counter->event, cgroup->scope);
	if (cgroup->scope.kind == SCOPE_CGROUP)
		close(cgroup->scope.target);
	free(cgroup->tallies);
}

void cgroup_counters_free(struct cgroup_counters *counters)
{
	if (!counters)
		return;
	while (counters->cgroups.len)
		drop_last_cgroup(counters);
	vector_release(&counters->cgroups);
	vector_release(&counters->idle_ticks);
	free(counters);
}
DEFINE_AUTO(struct cgroup_counters *, cgroup_counters_free)

static int add_scope(struct cgroup_counters *counters, uint64_t id, struct scope scope,
		     ssize_t parent, struct error *err)
{
	struct tally *tally = xcalloc(counters->list->len, sizeof(*tally));

	vector_add(&counters->cgroups, (struct counted_cgroup){ id, scope, parent, tally });
	vector_for_each(counter, counters->list) {
		if (event_open(counter->event, scope, &counters->session->cpus, err) < 0) {
			drop_last_cgroup(counters);
			return -1;
		}
	}
	return 0;
}

static int add_directory(struct cgroup_counters *counters, int dir_fd, const char *name,
			 ssize_t parent, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "cannot open the cgroup %s", name);
	return add_scope(counters, status.st_ino, (struct scope){ SCOPE_CGROUP, TAKE_FD(fd) },
			 parent, err);
}

static int add_root_and_children(struct cgroup_counters *counters, struct error *err)
{
	const struct hierarchy *hierarchy = counters->session->hierarchy;

	if (!hierarchy)
		return add_scope(counters, ROOT_CGROUP_ID, WHOLE_SYSTEM, -1, err);
	if (hierarchy->root_id == ROOT_CGROUP_ID ?
		    add_scope(counters, ROOT_CGROUP_ID, WHOLE_SYSTEM, -1, err) :
		    add_directory(counters, hierarchy->fd, ".", -1, err))
		return -1;

	AUTO(closedir) DIR *root = opendir(hierarchy->mount_point);

	if (!root)
		return fail_errno(err, "cannot list %s", hierarchy->mount_point);
	for (const struct dirent *child; (child = readdir(root));) {
		if (child->d_type != DT_DIR || !strcmp(child->d_name, ".") ||
		    !strcmp(child->d_name, ".."))
			continue;
		if (add_directory(counters, dirfd(root), child->d_name, 0, err) < 0 &&
		    err->code != ENOENT)
			return -1;
	}
	return 0;
}

static int compare_path_lengths(const void *a, const void *b)
{
	size_t first = strlen(((const struct target_cgroup *)a)->path);
	size_t second = strlen(((const struct target_cgroup *)b)->path);

	return COMPARE(first, second);
}

/* Ancestors go first. A cgroup that -G repeats is its own nearest ancestor, and is passed over. */
static int add_selected(struct cgroup_counters *counters, struct error *err)
{
	const struct session *session = counters->session;
	SCOPED(vector_release) target_cgroup_list selected = { 0 };
	SCOPED(vector_release) target_cgroup_list added = { 0 };

	vector_for_each(cgroup, &session->cgroups)
		vector_add(&selected, *cgroup);
	vector_for_each(cgroup, &session->inner_cgroups)
		vector_add(&selected, *cgroup);
	vector_sort(&selected, compare_path_lengths);
	vector_for_each(cgroup, &selected) {
		ssize_t parent = (ssize_t)added.len - 1;

		while (parent >= 0 && !cgroup_path_below(cgroup->path, added.items[parent].path))
			parent--;
		if (parent >= 0 && added.items[parent].id == cgroup->id)
			continue;
		if (add_directory(counters, cgroup->fd, ".", parent, err) < 0)
			return -1;
		vector_add(&added, *cgroup);
	}
	return 0;
}

struct cgroup_counters *cgroup_counters_new(struct session *session, const counter_list *list,
					    struct error *err)
{
	AUTO(cgroup_counters_free) struct cgroup_counters *counters = NEW(struct cgroup_counters);

	counters->session = session;
	counters->list = list;
	if (session->cgroups.len ? add_selected(counters, err) :
				   add_root_and_children(counters, err))
		return NULL;
	vector_for_each(counter, list)
		if (event_enable(counter->event, err) < 0)
			return NULL;
	return TAKE(counters);
}

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return denominator ? (long double)value * numerator / denominator : 0;
}

static uint64_t excess(uint64_t value, uint64_t over)
{
	return value - MIN(value, over);
}

struct reading reading_without(struct reading whole, struct reading part)
{
	uint64_t estimate = excess(scale(whole.value, whole.enabled_ns, whole.running_ns),
				   scale(part.value, part.enabled_ns, part.running_ns));
	uint64_t enabled_ns = excess(whole.enabled_ns, part.enabled_ns);

	return (struct reading){
		.value = scale(estimate, whole.running_ns, whole.enabled_ns),
		.enabled_ns = enabled_ns,
		.running_ns = scale(enabled_ns, whole.running_ns, whole.enabled_ns),
	};
}

/* An event's descriptors are in the order of our cgroups, so each call goes on from the last. */
static struct reading read_scope(const struct event *event, struct scope scope, size_t *next_fd)
{
	struct reading sum = { 0 };

	while (*next_fd < event->fds.len && scope_equal(event->fds.items[*next_fd].scope, scope)) {
		struct event_totals read = event_read(event, &event->fds.items[(*next_fd)++]);

		reading_add(&sum,
			    &(struct reading){ read.value, read.enabled_ns, read.running_ns });
	}
	return sum;
}

/* Cgroups are read at slightly different times, so a difference can fall back for a while. */
static struct reading take_growth(struct tally *tally)
{
	struct reading growth = {
		.value = excess(tally->own.value, tally->reported.value),
		.enabled_ns = excess(tally->own.enabled_ns, tally->reported.enabled_ns),
		.running_ns = excess(tally->own.running_ns, tally->reported.running_ns),
	};

	if (!growth.enabled_ns)
		return (struct reading){ 0 };
	reading_add(&tally->reported, &growth);
	return growth;
}

/* The time that the CPUs have been idle since the last call, to a hundredth of a second each. */
static uint64_t read_idle_ns(struct cgroup_counters *counters)
{
	AUTO(fclose) FILE *stat = fopen("/proc/stat", "re");
	uint64_t ticks = 0, idle, iowait;
	char line[256];
	int cpu;

	/* The first line is the sum over all CPUs. */
	if (!stat || !fgets(line, sizeof(line), stat))
		return 0;
	while (fgets(line, sizeof(line), stat) &&
	       sscanf(line, "cpu%d %*s %*s %*s %" SCNu64 " %" SCNu64, &cpu, &idle, &iowait) == 3) {
		if (!cpus_contain(&counters->session->cpus, cpu))
			continue;
		while (counters->idle_ticks.len <= (size_t)cpu)
			vector_add(&counters->idle_ticks, 0);

		uint64_t before = EXCHANGE(counters->idle_ticks.items[cpu], idle + iowait);

		ticks += before ? excess(idle + iowait, before) : 0;
	}
	return ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

static void add_row(count_rows *rows, const struct counted_cgroup *cgroup,
		    const struct counter *counter, uint64_t flags, struct reading growth)
{
	if (growth.enabled_ns)
		vector_add(rows,
			   (struct count_row){ cgroup->id, counter->index, flags, growth.value,
					       growth.enabled_ns, growth.running_ns });
}

static void read_counter(struct cgroup_counters *counters, size_t which, uint64_t idle_ns,
			 count_rows *rows)
{
	const struct counter *counter = &counters->list->items[which];
	size_t next_fd = 0;

	vector_for_each(cgroup, &counters->cgroups) {
		struct tally *tally = &cgroup->tallies[which];

		tally->own = read_scope(counter->event, cgroup->scope, &next_fd);
		if (cgroup->parent >= 0) {
			struct tally *above =
				&counters->cgroups.items[cgroup->parent].tallies[which];

			above->own = reading_without(above->own, tally->own);
		}
	}
	vector_for_each(cgroup, &counters->cgroups) {
		struct reading growth = take_growth(&cgroup->tallies[which]);

		/* The idle task is in the root. Only for a clock is its share known. */
		if (cgroup->id == ROOT_CGROUP_ID && event_is_clock(counter->event)) {
			uint64_t share = MIN(idle_ns, growth.value);
			struct reading idle = { share, share, share };

			add_row(rows, cgroup, counter, COUNT_IDLE, idle);
			growth = reading_without(growth, idle);
		}
		add_row(rows, cgroup, counter, 0, growth);
	}
}

void cgroup_counters_read(struct cgroup_counters *counters, count_rows *rows)
{
	uint64_t idle_ns = read_idle_ns(counters);

	for (size_t i = 0; i < counters->list->len; i++)
		read_counter(counters, i, idle_ns, rows);
}
