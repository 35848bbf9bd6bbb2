/* Counts reads and writes for the cgroup that submits them, and for its ancestors. */
#include "bpf/disks.h"
#include "bpf/selection.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define MAX_DEPTH 64
#define REQ_OP_MASK 0xff
#define REQ_OP_WRITE 1 /* a read is 0 */

generation_t generation;
__u64 lost_requests;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, struct disk_key);
	__type(value, struct disk_use);
} sums SEC(".maps");

SEC("tp_btf/block_bio_queue")
int BPF_PROG(count_request, struct bio *bio)
{
	const struct gendisk *disk = bio->bi_bdev->bd_disk;
	const struct cgroup_subsys_state *level = &cgroup_of(bpf_get_current_task_btf())->self;
	struct disk_key key = { .generation = generation,
				.major = disk->major,
				.minor = disk->first_minor };
	__u64 operation = bio->bi_opf & REQ_OP_MASK;

	if (!key.generation || operation > REQ_OP_WRITE)
		return 0;
	for (int i = 0; level && i < MAX_DEPTH; i++, level = level->parent) {
		key.cgroup_id = level->cgroup->kn->id;

		struct disk_use *use = bpf_map_lookup_elem(&sums, &key);

		if (!use) {
			bpf_map_update_elem(&sums, &key, &(struct disk_use){}, BPF_NOEXIST);
			use = bpf_map_lookup_elem(&sums, &key);
		}
		if (!use) {
			__sync_fetch_and_add(&lost_requests, 1);
			return 0;
		}
		__sync_fetch_and_add(&use->bytes[operation], bio->bi_iter.bi_size);
		__sync_fetch_and_add(&use->requests[operation], 1);
	}
	return 0;
}
