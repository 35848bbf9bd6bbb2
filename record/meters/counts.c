#include "record/meters/counts.h"

#include "record/events/open.h"
#include "record/events/parse.h"
#include "record/meters/bpf_choice.h"
#include "record/meters/bpf_counters.h"
#include "record/meters/cgroup_counters.h"

#define DEFAULT_COUNTERS "cpu-clock,context-switches,page-faults"
#define DEFAULT_HARDWARE_COUNTERS "cycles,instructions"

struct counts {
	struct addon addon;
	struct session *session;
	event_list events;
	counter_list by_bpf, by_cgroup;
	struct bpf_counters *bpf; /* NULL if it has nothing to count; likewise: */
	struct cgroup_counters *cgroups;
	count_rows rows;
};

static void describe(const struct counts *counts, const counter_list *counters, const char *method,
		     uint64_t time_ns)
{
	vector_for_each(counter, counters) {
		SCOPED(vector_release) byte_vector pairs = { 0 };

		note_add_number(&pairs, "index", counter->index);
		note_add_text(&pairs, "event", counter->event->name);
		note_add_text(&pairs, "unit", event_is_clock(counter->event) ? "ns" : "count");
		note_add_text(&pairs, "method", method);
		writer_note(counts->session->writer, NOTE_COUNTER, time_ns, pairs.items, pairs.len);
	}
}

static void counts_begin_file(struct addon *addon, uint64_t start_ns)
{
	const struct counts *counts = container_of(addon, struct counts, addon);

	describe(counts, &counts->by_bpf, "bpf", start_ns);
	describe(counts, &counts->by_cgroup, "perf", start_ns);
}

static int read_rows(struct counts *counts, struct error *err)
{
	counts->rows.len = 0;
	if (counts->bpf && bpf_counters_read(counts->bpf, &counts->rows, err) < 0)
		return -1;
	if (counts->cgroups)
		cgroup_counters_read(counts->cgroups, &counts->rows);
	return 0;
}

static int counts_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	(void)start_ns;
	return read_rows(container_of(addon, struct counts, addon), err);
}

static int counts_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct counts *counts = container_of(addon, struct counts, addon);

	if (read_rows(counts, err) < 0)
		return -1;
	vector_for_each(row, &counts->rows)
		session_use_cgroup(counts->session, row->cgroup_id);
	writer_note_rows(counts->session->writer, NOTE_COUNTS, start_ns, end_ns, counts->rows.items,
			 counts->rows.len, sizeof(struct count_row));
	return 0;
}

static int counts_cpu_online(struct addon *addon, int cpu, struct error *err)
{
	struct counts *counts = container_of(addon, struct counts, addon);

	if (counts->bpf && bpf_counters_take_up(counts->bpf, cpu, err) < 0)
		return -1;
	return counters_reopen(&counts->by_cgroup, cpu, err);
}

static void counts_free(struct addon *addon)
{
	struct counts *counts = container_of(addon, struct counts, addon);

	bpf_counters_free(counts->bpf);
	cgroup_counters_free(counts->cgroups);
	events_release(&counts->events);
	vector_release(&counts->by_bpf);
	vector_release(&counts->by_cgroup);
	vector_release(&counts->rows);
	free(counts);
}

static bool machine_counts(const struct session *session, const char *names)
{
	SCOPED(events_release) event_list events = { 0 };
	struct error ignored;

	if (events_parse(&events, names, &ignored) < 0)
		return false;
	vector_for_each(event, &events)
		if (event_open(*event, WHOLE_SYSTEM, &session->cpus, &ignored) < 0)
			return false;
	return true;
}

static int parse_events(struct counts *counts, struct error *err)
{
	const char *names = counts->session->options->counters;

	if (!names)
		names = machine_counts(counts->session, DEFAULT_HARDWARE_COUNTERS) ?
				DEFAULT_COUNTERS "," DEFAULT_HARDWARE_COUNTERS :
				DEFAULT_COUNTERS;
	if (events_parse(&counts->events, names, err) < 0)
		return fail_within(err, "--counters");
	if (!counts->events.len)
		return fail_usage(err,
				  "--counters names no event; to count none, use --no-counters");

	SCOPED(map_clear) struct map seen = MAP_OF(char);

	vector_for_each(event, &counts->events) {
		const char *name = (*event)->name;
		bool added;

		(*event)->attr.read_format = READING_FORMAT;
		map_get(&seen, name, strlen(name), &added);
		if (!added)
			return fail_usage(
				err, "--counters has %s twice, which would double its sums", name);
	}
	return 0;
}

/* A group is opened as one, so it goes through BPF only if all its members may. */
static bool goes_through_bpf(const event_list *events, const struct event *event,
			     const struct bpf_choice *choice)
{
	const struct event *leader = event->leader ?: event;

	vector_for_each(member, events)
		if ((*member == leader || (*member)->leader == leader) &&
		    !bpf_choice_selects(choice, (*member)->name))
			return false;
	return true;
}

static void assign_methods(struct counts *counts, const struct bpf_choice *choice)
{
	counts->by_bpf.len = counts->by_cgroup.len = 0;
	for (uint32_t i = 0; i < counts->events.len; i++) {
		struct event *event = counts->events.items[i];
		counter_list *list = goes_through_bpf(&counts->events, event, choice) ?
					     &counts->by_bpf :
					     &counts->by_cgroup;

		vector_add(list, (struct counter){ event, i });
	}
}

static void explain_lost_detail(const struct counts *counts, const char *cause)
{
	SCOPED(vector_release) byte_vector names = { 0 };

	vector_for_each(counter, &counts->by_cgroup) {
		if (names.len)
			vector_append(&names, ", ", 2);
		vector_append(&names, counter->event->name, strlen(counter->event->name));
	}
	diagnose(&counts->session->caveats, "counts_coarse", AFFECTS_COUNTS, 1,
		 "no detail below %s for %.*s: %s",
		 counts->session->cgroups.len ? "the cgroups of -G" :
						"the top-level cgroups that exist at the start",
		 (int)names.len, names.items, cause);
}

static int open_counters(struct counts *counts, const struct bpf_choice *choice, struct error *err)
{
	struct session *session = counts->session;
	AUTO_FREE char *cause = NULL;

	if (counts->by_bpf.len) {
		counts->bpf = bpf_counters_new(session, &counts->by_bpf, err);
		if (!counts->bpf) {
			cause = xstrdup(err->message);
			assign_methods(counts, &(struct bpf_choice){ .events = "" });
		}
	}
	if (!counts->by_cgroup.len)
		return 0;
	counts->cgroups = cgroup_counters_new(session, &counts->by_cgroup, err);
	if (!counts->cgroups) {
		vector_release(&counts->by_cgroup);
		return -1;
	}
	if (!cause)
		cause = xasprintf("not named by %s, so counted without BPF", choice->origin);
	explain_lost_detail(counts, cause);
	return 0;
}

int counts_join(struct session *session, struct error *err)
{
	static const struct addon_ops ops = { .begin_file = counts_begin_file,
					      .start = counts_start,
					      .cpu_online = counts_cpu_online,
					      .flush = counts_flush,
					      .free = counts_free };
	const struct options *options = session->options;
	SCOPED(bpf_choice_release) struct bpf_choice choice = { 0 };
	struct counts *counts = NEW(struct counts);

	counts->addon.ops = &ops;
	counts->session = session;
	session_add_addon(session, &counts->addon);
	if (parse_events(counts, err) < 0 ||
	    bpf_choice_read(&choice, options->bpf_counter_events, err) < 0)
		return -1;
	assign_methods(counts, &choice);
	if (counts->by_bpf.len > MAX_BPF_COUNTERS)
		return fail_usage(
			err, "BPF counts at most %d events; choose them with --bpf-counter-events",
			MAX_BPF_COUNTERS);
	if (open_counters(counts, &choice, err) == 0) {
		vector_for_each(event, &counts->events)
			event_diagnose_lacking(*event, &session->caveats, "counts_on_some_cores",
					       AFFECTS_COUNTS);
		return 0;
	}
	if (options->counters)
		return fail_within(err, "--counters");
	diagnose(&session->caveats, "counts_missing", AFFECTS_COUNTS, 1,
		 "going on without %scounts: %s", counts->bpf ? "some " : "", err->message);
	return 0;
}
