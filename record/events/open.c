#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "record/events/event.h"

long perf_setting(const char *name, long otherwise)
{
	AUTO_FREE char *path = xasprintf("/proc/sys/kernel/perf_event_%s", name);
	AUTO_FREE char *text = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);

	return text ? strtol(text, NULL, 10) : otherwise;
}

static int open_attr(struct perf_event_attr *attr, struct scope scope, int cpu, int leader_fd)
{
	unsigned long flags = scope.kind == SCOPE_CGROUP ? PERF_FLAG_PID_CGROUP : 0;

	return syscall(SYS_perf_event_open, attr, scope.target, cpu, leader_fd,
		       flags | PERF_FLAG_FD_CLOEXEC);
}

/* What we can do without. */
static const struct optional_feature {
	struct perf_event_attr bits;
	const char *consequence;
} optional_features[] = {
	{ { .read_format = PERF_FORMAT_LOST },
	  "losses at the very end go uncounted before Linux 6.0" },
	{ { .build_id = true }, "mappings come without build ids before Linux 5.12" },
	{ { .cgroup = true, .sample_type = PERF_SAMPLE_CGROUP },
	  "cgroup ids need Linux 5.7 with CONFIG_CGROUP_PERF" },
	{ { .ksymbol = true }, "new BPF programs stay unnamed before Linux 5.1" },
};

/* Returns whether that changed anything. */
static bool change_bits(struct perf_event_attr *attr, const struct perf_event_attr *bits, bool set)
{
	unsigned char *byte = (void *)attr;
	const unsigned char *mask = (const void *)bits;
	bool changed = false;

	for (size_t i = 0; i < sizeof(*attr); i++) {
		unsigned char wanted = set ? byte[i] | mask[i] : byte[i] & ~mask[i];

		changed |= EXCHANGE(byte[i], wanted) != wanted;
	}
	return changed;
}

/* EINVAL does not say which bit it means, so try each on an event that nothing else can fail. */
static bool kernel_lacks(const struct optional_feature *feature)
{
	struct perf_event_attr probe = {
		.size = PERF_ATTR_SIZE_VER7,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
	};

	change_bits(&probe, &feature->bits, true);

	AUTO_CLOSE int fd = open_attr(&probe, (struct scope){ SCOPE_TASK, 0 }, -1, -1);

	return fd < 0 && errno == EINVAL;
}

static bool drop_missing_feature(struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(optional_features); i++) {
		const struct optional_feature *feature = &optional_features[i];
		struct perf_event_attr without = event->attr;

		if (change_bits(&without, &feature->bits, false) && kernel_lacks(feature)) {
			notice("%s: %s", event->name, feature->consequence);
			event->attr = without;
			return true;
		}
	}
	return false;
}

static bool means_unsupported(int code)
{
	return code == ENOENT || code == ENODEV || code == ENXIO || code == EOPNOTSUPP;
}

bool event_is_unsupported(const struct error *err)
{
	return means_unsupported(err->code);
}

/* Changes the event into the next best after the kernel has refused it. False if there is none. */
static bool fall_back(struct event *event, struct scope scope, int code)
{
	struct perf_event_attr *attr = &event->attr;

	if (code == EINVAL && drop_missing_feature(event))
		return true;
	if (event->most_precise && attr->precise_ip && (code == EINVAL || code == EOPNOTSUPP)) {
		attr->precise_ip--;
		return true;
	}
	if (means_unsupported(code) && attr->sample_period && attr->type == PERF_TYPE_HARDWARE &&
	    attr->config == PERF_COUNT_HW_CPU_CYCLES) {
		notice("this machine cannot sample %s; sampling cpu-clock instead", event->name);
		free(EXCHANGE(event->name, xasprintf("cpu-clock%s", strchrnul(event->name, ':'))));
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->precise_ip = 0;
		return true;
	}
	if (code == EACCES && scope.kind == SCOPE_TASK && !event->levels_chosen &&
	    !attr->exclude_kernel && perf_setting("paranoid", 0) == 2) {
		notice("%s: leaving out the kernel, which needs CAP_PERFMON or "
		       "kernel.perf_event_paranoid=1",
		       event->name);
		free(EXCHANGE(event->name, xasprintf("%s:u", event->name)));
		attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = true;
		return true;
	}
	return false;
}

static char *permission_remedy(const struct event *event, struct scope scope)
{
	long now = perf_setting("paranoid", 2);
	long enough = event->attr.exclude_kernel ? 2 : 1;

	if (scope.kind != SCOPE_TASK)
		enough = 0;
	if (event->trace_format && (event->attr.sample_type & PERF_SAMPLE_RAW) && !enough)
		enough = -1;
	/* Debian's kernels add a level at which CAP_PERFMON does not help. */
	if (now > 2)
		return xasprintf(
			"run as root or with CAP_SYS_ADMIN; with kernel.perf_event_paranoid "
			"lowered from %ld to 2, CAP_PERFMON is enough",
			now);
	if (now > enough)
		return xasprintf("run as root or with CAP_PERFMON, or lower "
				 "kernel.perf_event_paranoid from %ld to %ld",
				 now, enough);
	return xstrdup("run as root or with CAP_PERFMON (and CAP_SYS_PTRACE for another user's "
		       "process); in a container, seccomp must allow perf_event_open");
}

static char *remedy(const struct event *event, struct scope scope, int code)
{
	struct rlimit files = { 0 };

	if (means_unsupported(code))
		return xasprintf("this machine cannot %s it (a virtual one often has no hardware "
				 "events); try cpu-clock",
				 event->attr.sample_period ? "sample" : "count");
	switch (code) {
	case EACCES:
	case EPERM:
		return permission_remedy(event, scope);
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &files);
		return xasprintf("each event takes a descriptor per CPU and target; raise "
				 "'ulimit -n' from %llu",
				 (unsigned long long)files.rlim_cur);
	case ENOSYS:
		return xstrdup("the kernel lacks CONFIG_PERF_EVENTS, or seccomp hides it");
	case EBUSY:
		return xstrdup("another program has the PMU to itself; stop that one");
	case ESRCH:
		return xstrdup("the process has ended");
	default:
		return xasprintf(
			"check that its PMU %stakes its terms, its modifiers and its group",
			event->attr.sample_period ? "can sample, and " : "");
	}
}

static int fail_open(const struct event *event, struct scope scope, int code, struct error *err)
{
	AUTO_FREE char *advice = remedy(event, scope, code);

	fail(err, "cannot open event '%s': %s; %s", event->name,
	     means_unsupported(code) ? "not supported" : strerror(code), advice);
	err->code = code;
	return -1;
}

static bool same_scope(struct scope a, struct scope b)
{
	return a.kind == b.kind && a.target == b.target;
}

const struct event_fd *event_fd_on(const struct event *event, struct scope scope, int cpu)
{
	/* From the end, where the scope that is being opened is. */
	for (size_t i = event->fds.len; i--;)
		if (event->fds.items[i].cpu == cpu && same_scope(event->fds.items[i].scope, scope))
			return &event->fds.items[i];
	return NULL;
}

/* Returns 0 or an errno; ENODEV for a CPU on which the event cannot be. */
static int open_on_cpu(struct event *event, struct scope scope, int cpu)
{
	struct event_fd opened = { .cpu = cpu, .scope = scope };
	const struct event_fd *leader =
		event->leader ? event_fd_on(event->leader, scope, cpu) : NULL;

	if ((event->leader && !leader) ||
	    (event->pmu_cpus.len && !cpus_contain(&event->pmu_cpus, cpu)))
		return ENODEV;
	while ((opened.fd = open_attr(&event->attr, scope, cpu, leader ? leader->fd : -1)) < 0) {
		int code = errno;

		/* All descriptors of an event must have one attr. */
		if (event->fds.len || code == ENODEV || !fall_back(event, scope, code))
			return code;
	}
	ioctl(opened.fd, PERF_EVENT_IOC_ID, &opened.id);
	vector_add(&event->fds, opened);
	return 0;
}

int event_open(struct event *event, struct scope scope, const cpu_list *cpus, struct error *err)
{
	size_t before = event->fds.len;

	vector_for_each(cpu, cpus) {
		int code = open_on_cpu(event, scope, *cpu);

		if (code && code != ENODEV) {
			while (event->fds.len > before)
				close(event->fds.items[--event->fds.len].fd);
			return fail_open(event, scope, code, err);
		}
	}
	return event->fds.len > before ? 0 : fail_open(event, scope, ENODEV, err);
}

void event_close(struct event *event, struct scope scope)
{
	size_t kept = 0;

	vector_for_each(opened, &event->fds) {
		if (same_scope(opened->scope, scope))
			close(opened->fd);
		else
			event->fds.items[kept++] = *opened;
	}
	event->fds.len = kept;
}

int event_enable(const struct event *event, struct error *err)
{
	vector_for_each(opened, &event->fds)
		if (ioctl(opened->fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return fail_errno(err, "cannot enable event '%s'", event->name);
	return 0;
}

void event_disable(const struct event *event)
{
	vector_for_each(opened, &event->fds)
		ioctl(opened->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void event_free(struct event *event)
{
	if (!event)
		return;
	vector_for_each(opened, &event->fds)
		close(opened->fd);
	vector_release(&event->fds);
	vector_release(&event->pmu_cpus);
	free(event->name);
	free(event->trace_system);
	free(event->trace_format);
	free(event);
}
