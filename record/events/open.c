#include "record/events/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"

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

/* Features of newer kernels that a recording can do without. */
static const struct optional_feature {
	struct perf_event_attr bits;
	const char *consequence;
} optional_features[] = {
	{ { .read_format = PERF_FORMAT_LOST },
	  "records that are lost at the very end are not counted, which needs Linux 6.0" },
	{ { .build_id = true },
	  "the kernel gives no build ids before Linux 5.12, so they are read from the files" },
	{ { .cgroup = true, .sample_type = PERF_SAMPLE_CGROUP | PERF_SAMPLE_AUX },
	  "samples have no cgroup, because cgroup ids need Linux 5.7 with CONFIG_CGROUP_PERF" },
	{ { .ksymbol = true },
	  "BPF programs that are loaded from now on get no names, which needs Linux 5.1" },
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

/* Every event finds out for itself. */
static void tell_once(const struct optional_feature *feature)
{
	static bool is_told[ARRAY_SIZE(optional_features)];

	if (!EXCHANGE(is_told[feature - optional_features], true))
		notice("%s", feature->consequence);
}

static bool drop_missing_feature(struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(optional_features); i++) {
		const struct optional_feature *feature = &optional_features[i];
		struct perf_event_attr without = event->attr;

		if (change_bits(&without, &feature->bits, false) && kernel_lacks(feature)) {
			tell_once(feature);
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
	/* Debian's and Ubuntu's kernels add levels at which CAP_PERFMON does not help. */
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
		return xasprintf(
			"this machine cannot %s it (virtual machines often have no hardware "
			"events); try cpu-clock",
			event->attr.sample_period ? "sample" : "count");
	switch (code) {
	case EACCES:
	case EPERM:
		return permission_remedy(event, scope);
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &files);
		return xasprintf("each event needs a file descriptor per CPU and target; raise "
				 "'ulimit -n' from %llu",
				 (unsigned long long)files.rlim_cur);
	case ENOSYS:
		return xstrdup("the kernel lacks CONFIG_PERF_EVENTS, or seccomp hides it");
	case EBUSY:
		return xstrdup("another program uses the PMU exclusively; stop that program");
	case ESRCH:
		return xstrdup("the process has ended");
	default:
		return xasprintf(
			"check that its PMU %saccepts its terms, its modifiers and its group",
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

static struct perf_event_attr attr_on(const struct event *event, int cpu)
{
	struct perf_event_attr attr = event->attr;

	vector_for_each(variant, &event->variants) {
		if (cpus_contain(&variant->cpus, cpu)) {
			attr.type = variant->type;
			attr.config = variant->config;
			attr.config1 = variant->config1;
			attr.config2 = variant->config2;
		}
	}
	return attr;
}

/* Fills in the descriptor and the id. Returns 0 or an errno; ENODEV for a CPU to pass over. */
static int open_on_cpu(const struct event *event, struct event_fd *opened)
{
	struct perf_event_attr attr = attr_on(event, opened->cpu);
	const struct event_fd *leader =
		event->leader ? event_fd_on(event->leader, opened->scope, opened->cpu) : NULL;

	if ((event->leader && !leader) ||
	    (event->pmu_cpus.len && !cpus_contain(&event->pmu_cpus, opened->cpu)))
		return ENODEV;
	opened->fd = open_attr(&attr, opened->scope, opened->cpu, leader ? leader->fd : -1);
	if (opened->fd < 0)
		return errno;
	ioctl(opened->fd, PERF_EVENT_IOC_ID, &opened->id);
	return 0;
}

/* Whether the refusal may be that of one kind of core. Some cache events get EINVAL. */
static bool may_be_lacking(const struct event *event, int code)
{
	return event_is_hardware(event) && (means_unsupported(code) || code == EINVAL);
}

/* Opens the event as it is, on each of `cpus` that has it or on none. Returns 0 or an errno. */
static int open_on_cpus(struct event *event, struct scope scope, const cpu_list *cpus)
{
	SCOPED(vector_release) cpu_list lacking = { 0 };
	size_t before = event->fds.len;
	int refusal = ENODEV;

	vector_for_each(cpu, cpus) {
		struct event_fd opened = { .cpu = *cpu, .scope = scope };
		int code = open_on_cpu(event, &opened);

		if (!code)
			vector_add(&event->fds, opened);
		if (!code || code == ENODEV)
			continue;
		refusal = code;
		/* With :P, a lower precision on all cores is better than none on some. */
		if (may_be_lacking(event, code) &&
		    (code == ENOENT || before || !event->most_precise || !event->attr.precise_ip)) {
			vector_add(&lacking, *cpu);
			continue;
		}
		while (event->fds.len > before)
			close(event->fds.items[--event->fds.len].fd);
		break;
	}
	if (event->fds.len == before)
		return refusal;
	vector_for_each(cpu, &lacking)
		cpus_add(&event->lacking_cpus, *cpu);
	return 0;
}

/* AMD's precise sampling refuses exclude_guest, and Apple's PMU demands it. */
static bool open_with_guest_flipped(struct event *event, struct scope scope, const cpu_list *cpus,
				    int code)
{
	if (event->guest_chosen || !event_is_hardware(event) ||
	    (code != EINVAL && code != EOPNOTSUPP))
		return false;
	event->attr.exclude_guest ^= 1;
	if (open_on_cpus(event, scope, cpus) == 0)
		return true;
	event->attr.exclude_guest ^= 1;
	return false;
}

int event_open(struct event *event, struct scope scope, const cpu_list *cpus, struct error *err)
{
	/* All descriptors of an event must have one attr. */
	bool may_change = !event->fds.len;
	int code;

	while ((code = open_on_cpus(event, scope, cpus))) {
		if (may_change && open_with_guest_flipped(event, scope, cpus, code))
			break;
		if (!may_change || code == ENODEV || !fall_back(event, scope, code))
			return fail_open(event, scope, code, err);
	}
	if (may_change && event->most_precise && !event->attr.precise_ip &&
	    event_is_hardware(event))
		notice("%s: this machine has no precise sampling for it, so a sample may be a few "
		       "instructions late",
		       event->name);
	return 0;
}

/* The descriptors of the scope are those from `first` to before `end`. Returns 0 or an errno. */
static int reopen_scope(struct event *event, size_t first, size_t *end, int cpu)
{
	struct event_fd opened = { .cpu = cpu, .scope = event->fds.items[first].scope };
	int code = open_on_cpu(event, &opened);

	if (code)
		return code;
	for (size_t i = first; i < *end; i++) {
		struct event_fd *dead = &event->fds.items[i];

		if (dead->cpu == cpu) {
			opened.earlier = event_read(event, dead);
			close(EXCHANGE(*dead, opened).fd);
			return 0;
		}
	}
	vector_add(&event->fds, opened);
	memmove(event->fds.items + *end + 1, event->fds.items + *end,
		(event->fds.len - 1 - *end) * sizeof(opened));
	event->fds.items[(*end)++] = opened;
	return 0;
}

int event_reopen(struct event *event, int cpu, struct error *err)
{
	for (size_t first = 0, end = 0; first < event->fds.len; first = end) {
		struct scope scope = event->fds.items[first].scope;

		while (end < event->fds.len && scope_equal(event->fds.items[end].scope, scope))
			end++;

		int code = scope.kind == SCOPE_TASK ? 0 : reopen_scope(event, first, &end, cpu);

		/* ENOENT is also the answer for a cgroup that has been removed. */
		if (code && code != ENODEV && code != ENOENT && !may_be_lacking(event, code))
			return fail_open(event, scope, code, err);
	}
	return 0;
}
