#include "record/meters/disks.h"

#include "bpf/disks.h"

#include <disks.skel.h>

#include "record/meters/bpf.h"

struct disks {
	struct addon addon;
	struct session *session;
	struct disks_bpf *bpf;
	VECTOR(struct io_row) rows;
};

static int disks_start(struct addon *addon, uint64_t start_ns, struct error *err)
{
	(void)start_ns;
	(void)err;
	container_of(addon, struct disks, addon)->bpf->bss->generation = 1;
	return 0;
}

static void add_row(void *context, const void *raw_key, const void *value)
{
	struct disks *disks = context;
	const struct disk_key *key = raw_key;
	const struct disk_use *use = value;
	struct io_row row = { key->cgroup_id,
			      key->major,
			      key->minor,
			      { use->bytes[0], use->bytes[1], use->requests[0],
				use->requests[1] } };

	session_use_cgroup(disks->session, row.cgroup_id);
	vector_add(&disks->rows, row);
}

static int disks_flush(struct addon *addon, uint64_t start_ns, uint64_t end_ns, struct error *err)
{
	struct disks *disks = container_of(addon, struct disks, addon);
	struct disks_bpf *bpf = disks->bpf;

	disks->rows.len = 0;
	if (bpf_take_sums(bpf->maps.sums, ++bpf->bss->generation, add_row, disks, err) < 0)
		return -1;
	writer_note_rows(disks->session->writer, NOTE_IO, start_ns, end_ns, disks->rows.items,
			 disks->rows.len, sizeof(struct io_row));
	diagnose(
		&disks->session->diagnostics, "io_map_full", AFFECTS_RESOURCES,
		bpf_take_tally(&bpf->bss->lost_requests),
		"more than %u pairs of cgroup and disk had I/O in one interval, and the further ones are left out; shorten --interval",
		bpf_map__max_entries(bpf->maps.sums));
	return 0;
}

static void disks_free(struct addon *addon)
{
	struct disks *disks = container_of(addon, struct disks, addon);

	disks_bpf__destroy(disks->bpf);
	vector_release(&disks->rows);
	free(disks);
}

static int load(struct disks *disks, struct error *err)
{
	struct disks_bpf *bpf = disks->bpf = disks_bpf__open();

	if (!bpf)
		return fail_bpf(err, "open");
	bpf->rodata->selection.hierarchy = disks->session->hierarchy_number;
	if (bpf_load(bpf->skeleton, err) < 0)
		return -1;
	return disks_bpf__attach(bpf) < 0 ? fail_bpf(err, "attach") : 0;
}

void disks_join(struct session *session)
{
	static const struct addon_ops ops = { .start = disks_start,
					      .flush = disks_flush,
					      .free = disks_free };
	struct disks *disks = NEW(struct disks);
	struct error err;

	disks->addon.ops = &ops;
	disks->session = session;
	if (load(disks, &err) == 0) {
		session_add_addon(session, &disks->addon);
		return;
	}
	disks_free(&disks->addon);
	diagnose(
		&session->caveats, "io_missing", AFFECTS_RESOURCES, 1,
		"I/O is not recorded; enable the io controller of cgroup v2, or let BPF count it: %s",
		err.message);
}
