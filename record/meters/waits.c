#include "record/meters/waits.h"

#include "bpf/waits.h"

#include <waits.skel.h>

#include "perfdata/sched_rows.h"
#include "record/meters/bpf.h"

enum { PAIRS_PER_CPU = 32768, COARSE_SUMS_PER_CPU = 4096, BUCKETS_PER_CPU = 32768 };

/*
 * On a saturated host every cgroup waits a little for every other one, so rows grow with the square
 * of their number. An interval with many rows names only each cgroup's main neighbours.
 */
enum { MANY_ROWS = 1024, MAIN_NEIGHBOURS = 8, LEAST_MAIN_PERCENT = 2 };

struct waits {
	struct addon addon;
	struct session *session;
	struct waits_bpf *bpf;
	VECTOR(struct wait_row) rows;
	VECTOR(struct wait_bucket_row) buckets;
};

static int visit_cpus(const struct waits *waits, struct error *err)
{
	return bpf_run_on_cpus(waits->bpf->progs.note_holder, &waits->session->online_cpus, 0, err);
}

static int split_waits(const struct waits *waits, struct error *err)
{
	SCOPED(vector_release) byte_vector nothing = { 0 };

	if (visit_cpus(waits, err) < 0)
		return -1;
	return bpf_visit_tasks(waits->bpf->links.split_waits, &nothing, err);
}

static int waits_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	struct waits *waits = container_of(addon, struct waits, addon);

	(void)start_ns;
	waits->bpf->bss->generation = 1;
	return split_waits(waits, err);
}

static void add_row(void *context, const void *raw_key, const void *wait_ns)
{
	struct waits *waits = context;
	const struct wait_key *key = raw_key;
	struct wait_row row = { .cgroup_id = key->cgroup_id, .wait_ns = *(const __u64 *)wait_ns };

	if (key->holder.id == HOLDER_QUOTA) {
		row.cause = WAIT_QUOTA;
	} else if (key->holder.id == HOLDER_IDLE) {
		row.cause = WAIT_WAKEUP;
	} else if (key->holder.id == key->cgroup_id) {
		row.cause = WAIT_SELF;
	} else {
		row.cause = WAIT_NEIGHBOUR;
		row.other_cgroup_id = key->holder.id == HOLDER_OTHERS ? 0 : key->holder.id;
	}
	comm_to_words(key->holder.comm, row.other_comm);
	vector_add(&waits->rows, row);
}

/* By cgroup, and then the longest first. */
static int compare_rows(const void *left, const void *right)
{
	const struct wait_row *a = left, *b = right;

	return COMPARE(a->cgroup_id, b->cgroup_id) ?: COMPARE(b->wait_ns, a->wait_ns);
}

/* Takes the sorted rows of one cgroup, and returns the end of those that it has put at `kept`. */
static struct wait_row *merge_minor_neighbours(const struct wait_row *first,
					       const struct wait_row *end, struct wait_row *kept)
{
	struct wait_row others = { .cgroup_id = first->cgroup_id, .cause = WAIT_NEIGHBOUR };
	uint64_t total_ns = 0;
	size_t nr_named = 0;

	for (const struct wait_row *row = first; row < end; row++)
		total_ns += row->cause == WAIT_NEIGHBOUR ? row->wait_ns : 0;
	for (const struct wait_row *row = first; row < end; row++) {
		bool is_main = row->other_cgroup_id && nr_named < MAIN_NEIGHBOURS &&
			       row->wait_ns >= total_ns / 100 * LEAST_MAIN_PERCENT;

		nr_named += is_main;
		if (is_main || row->cause != WAIT_NEIGHBOUR)
			*kept++ = *row;
		else
			others.wait_ns += row->wait_ns;
	}
	if (others.wait_ns)
		*kept++ = others;
	return kept;
}

static void shorten_rows(struct waits *waits)
{
	struct wait_row *first = waits->rows.items, *kept = first, *end = first + waits->rows.len;

	qsort(first, waits->rows.len, sizeof(*first), compare_rows);
	for (struct wait_row *next = first; first < end; first = next) {
		while (next < end && next->cgroup_id == first->cgroup_id)
			next++;
		kept = merge_minor_neighbours(first, next, kept);
	}
	waits->rows.len = kept - waits->rows.items;
}

static void add_bucket(void *context, const void *raw_key, const void *value)
{
	struct waits *waits = context;
	const struct bucket_key *key = raw_key;
	const struct bucket *bucket = value;
	struct wait_bucket_row row = { key->cgroup_id, bucket_low_ns(key->bucket),
				       bucket_low_ns(key->bucket + 1), bucket->count,
				       bucket->max_ns };

	session_use_cgroup(waits->session, row.cgroup_id);
	vector_add(&waits->buckets, row);
}

static void diagnose_losses(struct waits *waits)
{
	struct diagnostics *diagnostics = &waits->session->diagnostics;
	__u64 *losses = waits->bpf->bss->losses;

	diagnose(diagnostics, "waits_lost", AFFECTS_WAITS, bpf_take_tally(&losses[WAIT_NOT_STORED]),
		 "the kernel could not keep track of some waits, and they are left out");
	diagnose(
		diagnostics, "waits_neighbours_dropped", AFFECTS_WAITS,
		bpf_take_tally(&losses[WAIT_HOLDER_DROPPED]),
		"more than %u pairs of cgroups waited for each other in one interval; the waits are exact, but the further neighbours count as [others]; shorten --interval, or narrow with -G",
		bpf_map__max_entries(waits->bpf->maps.sums));
	diagnose(
		diagnostics, "waits_map_full", AFFECTS_WAITS,
		bpf_take_tally(&losses[WAIT_MAP_FULL]),
		"too many cgroups waited in one interval, so some waits are left out; shorten --interval, or narrow with -G");
	diagnose(
		diagnostics, "waits_estimated", AFFECTS_WAITS,
		bpf_take_tally(&losses[WAIT_ESTIMATED]),
		"some waits outlasted their CPU's history; their lengths are exact, and their causes are in the proportions of their last part");
	diagnose(
		diagnostics, "waits_switches_missed", AFFECTS_NOTHING,
		bpf_take_tally(&losses[WAIT_SWITCH_MISSED]),
		"the kernel kept some context switches from BPF; waits for what ran just before such a switch are blamed on what ran after it");
}

static int waits_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct waits *waits = container_of(addon, struct waits, addon);

	if (split_waits(waits, err) < 0)
		return -1;

	generation_t next = ++waits->bpf->bss->generation;

	waits->rows.len = waits->buckets.len = 0;
	if (visit_cpus(waits, err) < 0 ||
	    bpf_take_sums(waits->bpf->maps.sums, next, add_row, waits, err) < 0 ||
	    bpf_take_sums(waits->bpf->maps.coarse_sums, next, add_row, waits, err) < 0 ||
	    bpf_take_sums(waits->bpf->maps.histogram, next, add_bucket, waits, err) < 0)
		return -1;
	if (waits->rows.len > MANY_ROWS)
		shorten_rows(waits);
	vector_for_each(row, &waits->rows) {
		session_use_cgroup(waits->session, row->cgroup_id);
		if (row->other_cgroup_id)
			session_use_cgroup(waits->session, row->other_cgroup_id);
	}
	writer_note_rows(waits->session->writer, NOTE_WAITS, start_ns, end_ns, waits->rows.items,
			 waits->rows.len, sizeof(struct wait_row));
	writer_note_rows(waits->session->writer, NOTE_WAIT_HISTOGRAM, start_ns, end_ns,
			 waits->buckets.items, waits->buckets.len, sizeof(struct wait_bucket_row));
	diagnose_losses(waits);
	return 0;
}

static void waits_free(struct addon *addon)
{
	struct waits *waits = container_of(addon, struct waits, addon);

	waits_bpf__destroy(waits->bpf);
	vector_release(&waits->rows);
	vector_release(&waits->buckets);
	free(waits);
}

int waits_join(struct session *session, struct error *err)
{
	static const struct addon_ops ops = { .start = waits_start,
					      .flush = waits_flush,
					      .free = waits_free };
	struct waits_bpf *bpf = waits_bpf__open();

	if (!bpf)
		return fail_bpf(err, "open");

	struct waits *waits = NEW(struct waits);

	*waits = (struct waits){ .addon = { &ops }, .session = session, .bpf = bpf };
	session_add_addon(session, &waits->addon);
	bpf_map__set_max_entries(bpf->maps.histories, libbpf_num_possible_cpus());
	bpf_map__set_max_entries(bpf->maps.sums, bpf_sums_capacity(session, PAIRS_PER_CPU));
	bpf_map__set_max_entries(bpf->maps.coarse_sums,
				 bpf_sums_capacity(session, COARSE_SUMS_PER_CPU));
	bpf_map__set_max_entries(bpf->maps.histogram, bpf_sums_capacity(session, BUCKETS_PER_CPU));
	if (bpf_share_event_times(bpf->maps.event_times, session, err) < 0 ||
	    bpf_load_selected(bpf->skeleton, SELECTION_MAPS(bpf), session, err) < 0)
		return -1;
	return waits_bpf__attach(bpf) < 0 ? fail_bpf(err, "attach") : 0;
}
