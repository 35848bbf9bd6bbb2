/* The loader of bpf/waits.bpf.c. */
#include "bpf/waits.h"

#include <waits.skel.h>

#include "record/meters/bpf.h"
#include "record/meters/meters.h"

enum { PAIRS_PER_CPU = 32768 };

struct waits {
	struct addon addon;
	struct session *session;
	struct waits_bpf *bpf;
	VECTOR(struct wait_row) rows;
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

	if (key->holder == HOLDER_QUOTA) {
		row.cause = WAIT_QUOTA;
	} else if (key->holder == HOLDER_IDLE) {
		row.cause = WAIT_WAKEUP;
	} else if (key->holder == key->cgroup_id) {
		row.cause = WAIT_SELF;
	} else {
		row.cause = WAIT_NEIGHBOUR;
		row.other_cgroup_id = key->holder;
		session_use_cgroup(waits->session, row.other_cgroup_id);
	}
	session_use_cgroup(waits->session, row.cgroup_id);
	vector_add(&waits->rows, row);
}

static void diagnose_losses(struct waits *waits)
{
	struct diagnostics *diagnostics = &waits->session->diagnostics;
	__u64 *losses = waits->bpf->bss->losses;

	diagnose(diagnostics, "waits_lost", AFFECTS_WAITS, bpf_take_tally(&losses[WAIT_NOT_STORED]),
		 "the kernel could not keep track of some waits, and they are left out");
	diagnose(
		diagnostics, "waits_map_full", AFFECTS_WAITS,
		bpf_take_tally(&losses[WAIT_MAP_FULL]),
		"more than %u pairs of cgroups waited for each other in one interval, and the further ones are left out; shorten --interval, or narrow with -G",
		bpf_map__max_entries(waits->bpf->maps.sums));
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

	waits->rows.len = 0;
	if (visit_cpus(waits, err) < 0 ||
	    bpf_take_sums(waits->bpf->maps.sums, next, add_row, waits, err) < 0)
		return -1;
	writer_note_rows(waits->session->writer, NOTE_WAITS, start_ns, end_ns, waits->rows.items,
			 waits->rows.len, sizeof(struct wait_row));
	diagnose_losses(waits);
	return 0;
}

static void waits_free(struct addon *addon)
{
	struct waits *waits = container_of(addon, struct waits, addon);

	waits_bpf__destroy(waits->bpf);
	vector_release(&waits->rows);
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
	bpf_map__set_max_entries(bpf->maps.histories, cpus_end(&session->online_cpus));
	bpf_map__set_max_entries(bpf->maps.sums, bpf_sums_capacity(session, PAIRS_PER_CPU));
	if (bpf_load_selected(bpf->skeleton, SELECTION_MAPS(bpf), session, err) < 0)
		return -1;
	return waits_bpf__attach(bpf) < 0 ? fail_bpf(err, "attach") : 0;
}
