#include "record/meters/lifetimes.h"

#include "bpf/lifetimes.h"

#include <lifetimes.skel.h>

#include "perfdata/sched_rows.h"
#include "record/meters/bpf.h"

struct lifetimes {
	struct addon addon;
	struct session *session;
	struct lifetimes_bpf *bpf;
	struct ring_buffer *changes;
	VECTOR(struct lifetime_row) rows;
	VECTOR(struct exit_row) exits;
	uint64_t start_ns;
};

static void add_exit(struct lifetimes *lifetimes, uint64_t cgroup_id,
		     const struct process_end *ending)
{
	struct exit_row row = { .cgroup_id = cgroup_id,
				.time_ns = ending->time_ns,
				.wait_status = ending->wait_status,
				.oom_killed = ending->oom_killed };

	comm_to_words(ending->comm, row.comm);
	if (row.time_ns >= lifetimes->start_ns)
		vector_add(&lifetimes->exits, row);
}

static int take_change(void *context, void *message, size_t size)
{
	struct lifetimes *lifetimes = context;
	const struct cgroup_change *change = message;
	bool path_is_whole = size < offsetof(struct cgroup_change, path) + TRACED_PATH_SIZE;
	struct session *session = lifetimes->session;

	if (change->kind == CGROUP_RENAMED) {
		if (path_is_whole)
			session_rename_cgroup(session, change->cgroup_id, change->path,
					      change->time_ns);
		else
			diagnose(
				&session->diagnostics, "renames_lost", AFFECTS_CGROUPS, 1,
				"a cgroup keeps its old name, since the kernel cut the new one: %s",
				change->path);
		return 0;
	}
	if (path_is_whole)
		session_name_cgroup(session, change->cgroup_id, change->path);
	if (change->kind == CGROUP_EMPTIED)
		add_exit(lifetimes, change->cgroup_id, &change->main_process);
	else if (change->time_ns >= lifetimes->start_ns)
		vector_add(
			&lifetimes->rows,
			(struct lifetime_row){
				.cgroup_id = change->cgroup_id,
				.created_ns = change->kind == CGROUP_CREATED ? change->time_ns : 0,
				.removed_ns = change->kind == CGROUP_REMOVED ? change->time_ns : 0,
			});
	return 0;
}

static int lifetimes_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	(void)err;
	container_of(addon, struct lifetimes, addon)->start_ns = start_ns;
	return 0;
}

static void lifetimes_drained(struct addon *addon)
{
	ring_buffer__consume(container_of(addon, struct lifetimes, addon)->changes);
}

static int lifetimes_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns,
			   struct error *err)
{
	struct lifetimes *lifetimes = container_of(addon, struct lifetimes, addon);
	struct session *session = lifetimes->session;

	(void)err;
	lifetimes_drained(addon);
	writer_note_rows(session->writer, NOTE_LIFETIMES, start_ns, end_ns, lifetimes->rows.items,
			 lifetimes->rows.len, sizeof(struct lifetime_row));
	writer_note_rows(session->writer, NOTE_EXITS, start_ns, end_ns, lifetimes->exits.items,
			 lifetimes->exits.len, sizeof(struct exit_row));
	lifetimes->rows.len = lifetimes->exits.len = 0;
	diagnose(
		&session->diagnostics, "lifetimes_lost", AFFECTS_CGROUPS,
		bpf_take_tally(&lifetimes->bpf->bss->lost_changes),
		"cgroups came and went faster than cgrec could follow; some creations, removals and endings are unknown");
	return 0;
}

static void lifetimes_free(struct addon *addon)
{
	struct lifetimes *lifetimes = container_of(addon, struct lifetimes, addon);

	ring_buffer__free(lifetimes->changes);
	lifetimes_bpf__destroy(lifetimes->bpf);
	vector_release(&lifetimes->rows);
	vector_release(&lifetimes->exits);
	free(lifetimes);
}

static int load(struct lifetimes *lifetimes, struct error *err)
{
	struct lifetimes_bpf *bpf = lifetimes->bpf = lifetimes_bpf__open();

	if (!bpf)
		return fail_bpf(err, "open");
	bpf->rodata->selection.hierarchy = lifetimes->session->hierarchy_number;
	bpf_widen_lru(bpf->maps.endings);
	if (bpf_load(bpf->skeleton, err) < 0)
		return -1;
	lifetimes->changes =
		ring_buffer__new(bpf_map__fd(bpf->maps.changes), take_change, lifetimes, NULL);
	if (!lifetimes->changes || lifetimes_bpf__attach(bpf) < 0)
		return fail_bpf(err, "attach");
	return 0;
}

void lifetimes_join(struct session *session)
{
	static const struct addon_ops ops = { .start = lifetimes_start,
					      .drained = lifetimes_drained,
					      .flush = lifetimes_flush,
					      .free = lifetimes_free };
	struct lifetimes *lifetimes = NEW(struct lifetimes);
	struct error err;

	lifetimes->addon.ops = &ops;
	lifetimes->session = session;
	if (load(lifetimes, &err) == 0) {
		session_add_addon(session, &lifetimes->addon);
		return;
	}
	lifetimes_free(&lifetimes->addon);
	diagnose(&session->caveats, "lifetimes_missing", AFFECTS_NOTHING, 1,
		 "removals, renames and endings of cgroups are not recorded: %s", err.message);
}
