#include "record/meters/bpf_counters.h"

#include <bpf/bpf.h>
#include <counts.skel.h>
#include <errno.h>

#include "record/events/open.h"
#include "record/meters/bpf.h"

enum { OWNERS_PER_CPU = 8192 };

struct bpf_counters {
	struct session *session;
	const counter_list *list;
	struct counts_bpf *bpf;
	struct bpf_link *after_move;
	generation_t generation;
	struct map totals; /* during a read: by struct owner, a reading for each counter */
};

struct owner {
	uint64_t cgroup_id, idle;
};

void bpf_counters_free(struct bpf_counters *counters)
{
	if (!counters)
		return;
	bpf_link__destroy(counters->after_move);
	counts_bpf__destroy(counters->bpf);
	vector_for_each(counter, counters->list)
		event_close(counter->event, WHOLE_SYSTEM);
	map_clear(&counters->totals);
	free(counters);
}
DEFINE_AUTO(struct bpf_counters *, bpf_counters_free)

static bool is_in_group(const counter_list *list, const struct event *event)
{
	vector_for_each(counter, list)
		if (counter->event->leader == event)
			return true;
	return event->leader;
}

static enum count_source source_of(const counter_list *list, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != PERF_TYPE_SOFTWARE || is_in_group(list, event))
		return FROM_EVENT;
	if (attr->config == PERF_COUNT_SW_CPU_CLOCK)
		return FROM_CLOCK;
	if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES && !attr->exclude_kernel)
		return FROM_SCHEDULER;
	return FROM_SOFTWARE_EVENT;
}

static enum late_tick late_tick_of(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_SOFTWARE || attr->exclude_kernel)
		return TICKS_IN_TIME;
	if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		return TICKS_AFTER_SWITCH;
	if (attr->config == PERF_COUNT_SW_CGROUP_SWITCHES)
		return TICKS_AFTER_CGROUP_SWITCH;
	return TICKS_IN_TIME;
}

static int load(struct bpf_counters *counters, bool timed, struct error *err)
{
	const struct session *session = counters->session;
	size_t count = counters->list->len;

	counts_bpf__destroy(counters->bpf);

	struct counts_bpf *bpf = counters->bpf = counts_bpf__open();

	if (!bpf)
		return fail_bpf(err, "open");
	bpf->rodata->timed = timed;
	bpf->rodata->nr_counters = count;
	for (size_t i = 0; i < count; i++) {
		const struct event *event = counters->list->items[i].event;

		bpf->rodata->sources[i] = source_of(counters->list, event);
		if (bpf->rodata->sources[i] != FROM_SCHEDULER)
			bpf->rodata->late_ticks[i] = late_tick_of(&event->attr);
	}
	bpf_map__set_max_entries(bpf->maps.events, libbpf_num_possible_cpus() * count);
	bpf_map__set_max_entries(bpf->maps.totals, bpf_sums_capacity(session, OWNERS_PER_CPU));
	bpf_map__set_value_size(bpf->maps.totals, count * sizeof(struct reading));
	return bpf_load_selected(bpf->skeleton, SELECTION_MAPS(bpf), session, err);
}

/* Puts the descriptors on a CPU where BPF reads them. */
static int hand_over_events(const struct bpf_counters *counters, int cpu, struct error *err)
{
	const counter_list *list = counters->list;
	int map_fd = bpf_map__fd(counters->bpf->maps.events);

	for (size_t i = 0; i < list->len; i++) {
		const struct event *event = list->items[i].event;
		const struct event_fd *opened = event_fd_on(event, WHOLE_SYSTEM, cpu);
		uint32_t slot = cpu * list->len + i;

		if (opened && bpf_map_update_elem(map_fd, &slot, &opened->fd, BPF_ANY) < 0)
			return fail_errno(err, "BPF cannot read %s", event->name);
	}
	return 0;
}

static int open_events(struct bpf_counters *counters, struct error *err)
{
	const counter_list *list = counters->list;
	const cpu_list *cpus = &counters->session->cpus;

	for (size_t i = 0; i < list->len; i++)
		if (counters->bpf->rodata->sources[i] >= FROM_SOFTWARE_EVENT &&
		    event_open(list->items[i].event, WHOLE_SYSTEM, cpus, err) < 0)
			return -1;
	vector_for_each(cpu, cpus)
		if (hand_over_events(counters, *cpu, err) < 0)
			return -1;
	vector_for_each(counter, list)
		if (event_enable(counter->event, err) < 0)
			return -1;
	return 0;
}

static int attach(struct bpf_counters *counters, struct error *err)
{
	struct counts_bpf *bpf = counters->bpf;

	if (counts_bpf__attach(bpf) < 0)
		return fail_bpf(err, "attach");

	/* This one covers calls to any CPU, the caller's own too; Linux 6.5 added it. */
	counters->after_move =
		bpf_program__attach_raw_tracepoint(bpf->progs.count_move, "csd_function_exit");
	if (counters->after_move)
		return 0;
	/* Before that, one for the caller's CPU, and x86's or else arm64's for the other CPUs. */
	bpf->links.count_move =
		bpf_program__attach_raw_tracepoint(bpf->progs.count_move, "cgroup_attach_task");
	counters->after_move =
		bpf_program__attach_raw_tracepoint(bpf->progs.count_move, "call_function_single_exit") ?:
			bpf_program__attach_raw_tracepoint(bpf->progs.count_move, "ipi_exit");
	return bpf->links.count_move ? 0 : fail_bpf(err, "attach");
}

struct bpf_counters *bpf_counters_new(struct session *session, const counter_list *list,
				      struct error *err)
{
	AUTO(bpf_counters_free) struct bpf_counters *counters = NEW(struct bpf_counters);

	counters->session = session;
	counters->list = list;
	counters->totals.value_size = list->len * sizeof(struct reading);

	/* Debian's 6.12.122 has bpf_perf_event_read_value(), but not for tracing programs. */
	if (load(counters, true, err) < 0 &&
	    (err->code != EINVAL || load(counters, false, err) < 0))
		return NULL;
	if (open_events(counters, err) < 0 || attach(counters, err) < 0)
		return NULL;
	if (!counters->after_move)
		diagnose(
			&session->caveats, "moves_unseen", AFFECTS_COUNTS, 1,
			"on this kernel, a task that is moved while it runs counts for its old cgroup until its next switch");
	session->event_times = counters->bpf->maps.event_times;
	return TAKE(counters);
}

int bpf_counters_take_up(struct bpf_counters *counters, int cpu, struct error *err)
{
	const struct bpf_program *interval = counters->bpf->progs.count_interval;
	const cpu_list one = { &cpu, 1, 1 };

	if (bpf_run_on_cpus(interval, &one, 0, err) < 0 ||
	    counters_reopen(counters->list, cpu, err) < 0 ||
	    hand_over_events(counters, cpu, err) < 0)
		return -1;
	return bpf_run_on_cpus(interval, &one, counters->generation, err);
}

static void add_cpu_share(void *context, const void *raw_key, const void *value)
{
	struct bpf_counters *counters = context;
	const struct count_key *key = raw_key;
	const struct reading *share = value;
	struct owner owner = { key->cgroup_id, key->idle };
	struct reading *total = map_get(&counters->totals, &owner, sizeof(owner), NULL);

	for (size_t i = 0; i < counters->list->len; i++)
		reading_add(&total[i], &share[i]);
}

static void diagnose_losses(struct bpf_counters *counters)
{
	struct diagnostics *diagnostics = &counters->session->diagnostics;
	__u64 *losses = counters->bpf->bss->losses;

	diagnose(
		diagnostics, "counts_map_full", AFFECTS_COUNTS,
		bpf_take_tally(&losses[COUNT_MAP_FULL]),
		"more than %u pairs of cgroup and CPU ran in one interval, and the further ones went uncounted; shorten --interval",
		bpf_map__max_entries(counters->bpf->maps.totals));
	diagnose(
		diagnostics, "counter_unreadable", AFFECTS_COUNTS,
		bpf_take_tally(&losses[COUNT_UNREADABLE]),
		"BPF could not read a counter, so its growth went to a later cgroup or to none; count fewer pinned events");
	diagnose(
		diagnostics, "switches_missed", AFFECTS_NOTHING,
		bpf_take_tally(&losses[COUNT_SWITCH_MISSED]),
		"the kernel kept some context switches from BPF; counts around such a switch are divided by the scheduler's times");
}

/* Without times BPF cannot scale a multiplexed counter, but read(2) still tells that it is one. */
static void diagnose_multiplexing(const struct bpf_counters *counters)
{
	vector_for_each(counter, counters->list) {
		const struct event *event = counter->event;
		struct reading reading;

		if (event->attr.type != PERF_TYPE_SOFTWARE && event->fds.len &&
		    read(event->fds.items[0].fd, &reading, sizeof(reading)) == sizeof(reading) &&
		    reading.running_ns < reading.enabled_ns)
			diagnose(
				&counters->session->diagnostics, "counts_unscaled", AFFECTS_COUNTS,
				1,
				"%s is multiplexed, and too low because this kernel does not tell BPF by how much; count fewer events, or leave it out of --bpf-counter-events",
				event->name);
	}
}

static struct count_row row_of(const struct bpf_counters *counters, const struct owner *owner,
			       size_t which, const struct reading *total)
{
	const struct counts_bpf__rodata *constants = counters->bpf->rodata;
	struct count_row row = { .cgroup_id = owner->cgroup_id,
				 .counter = counters->list->items[which].index,
				 .flags = owner->idle ? COUNT_IDLE : 0,
				 .value = total->value };

	if (constants->sources[which] == FROM_EVENT && !constants->timed) {
		row.flags |= COUNT_UNTIMED;
	} else {
		row.enabled_ns = total->enabled_ns;
		row.running_ns = total->running_ns;
	}
	return row;
}

int bpf_counters_read(struct bpf_counters *counters, count_rows *rows, struct error *err)
{
	const struct counts_bpf *bpf = counters->bpf;
	generation_t next = ++counters->generation;

	if (bpf_run_on_cpus(bpf->progs.count_interval, &counters->session->cpus, next, err) < 0 ||
	    bpf_take_sums(bpf->maps.totals, next, add_cpu_share, counters, err) < 0)
		return -1;
	bpf->bss->all_reached = next;
	map_for_each(struct reading, total, &counters->totals) {
		const struct owner *owner = map_key(&counters->totals, total);

		for (size_t i = 0; i < counters->list->len; i++)
			vector_add(rows, row_of(counters, owner, i, &total[i]));
	}
	map_clear(&counters->totals);

	diagnose_losses(counters);
	if (!bpf->rodata->timed)
		diagnose_multiplexing(counters);
	return 0;
}
