#include "record/meters/oom.h"

#include "bpf/oom.h"

#include <oom.skel.h>

#include "perfdata/sched_rows.h"
#include "record/meters/bpf.h"

struct oom {
	struct addon addon;
	struct session *session;
	struct oom_bpf *bpf;
	struct ring_buffer *kills;
	VECTOR(struct oom_kill_row) rows;
};

static int take_kill(void *context, void *message, size_t size)
{
	struct oom *oom = context;
	const struct oom_kill *kill = message;
	struct oom_kill_row row = { .cgroup_id = kill->cgroup_id,
				    .time_ns = kill->time_ns,
				    .pid = kill->pid,
				    .limit_cgroup_id = kill->limit_cgroup_id,
				    .limit_bytes = kill->limit_pages * getpagesize(),
				    .used_bytes = kill->used_pages * getpagesize() };

	(void)size;
	/* With memory.oom.group, the killer may mark its victim again, through another thread. */
	vector_for_each(earlier, &oom->rows)
		if (row.pid && earlier->pid == row.pid && earlier->cgroup_id == row.cgroup_id)
			return 0;
	comm_to_words(kill->comm, row.comm);
	vector_add(&oom->rows, row);
	/* At once, while the cgroups may still be there to be looked up. */
	session_use_cgroup(oom->session, row.cgroup_id);
	session_use_cgroup(oom->session, row.limit_cgroup_id);
	return 0;
}

static void oom_drained(struct addon *addon)
{
	ring_buffer__consume(container_of(addon, struct oom, addon)->kills);
}

static int oom_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct oom *oom = container_of(addon, struct oom, addon);

	(void)err;
	oom_drained(addon);
	writer_note_rows(oom->session->writer, NOTE_OOM_KILLS, start_ns, end_ns, oom->rows.items,
			 oom->rows.len, sizeof(struct oom_kill_row));
	oom->rows.len = 0;
	diagnose(&oom->session->diagnostics, "oom_kills_lost", AFFECTS_RESOURCES,
		 bpf_take_tally(&oom->bpf->bss->lost_kills),
		 "processes were killed faster than cgrec could follow; the kernel's log has them");
	return 0;
}

static void oom_free(struct addon *addon)
{
	struct oom *oom = container_of(addon, struct oom, addon);

	ring_buffer__free(oom->kills);
	oom_bpf__destroy(oom->bpf);
	vector_release(&oom->rows);
	free(oom);
}

static int load(struct oom *oom, struct error *err)
{
	struct oom_bpf *bpf = oom->bpf = oom_bpf__open();

	if (!bpf)
		return fail_bpf(err, "open");
	bpf_widen_lru(bpf->maps.suspects);
	if (bpf_load_selected(bpf->skeleton, SELECTION_MAPS(bpf), oom->session, err) < 0 ||
	    bpf_run_here(bpf->progs.learn_namespace, err) < 0)
		return -1;
	oom->kills = ring_buffer__new(bpf_map__fd(bpf->maps.kills), take_kill, oom, NULL);
	if (!oom->kills || oom_bpf__attach(bpf) < 0)
		return fail_bpf(err, "attach");
	return 0;
}

void oom_join(struct session *session)
{
	static const struct addon_ops ops = { .drained = oom_drained,
					      .flush = oom_flush,
					      .free = oom_free };
	struct oom *oom = NEW(struct oom);
	struct error err;

	oom->addon.ops = &ops;
	oom->session = session;
	if (load(oom, &err) == 0) {
		session_add_addon(session, &oom->addon);
		return;
	}
	oom_free(&oom->addon);
	diagnose(&session->caveats, "oom_kills_missing", AFFECTS_RESOURCES, 1,
		 "the victims of OOM kills are not recorded: %s", err.message);
}
