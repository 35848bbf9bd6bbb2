#include "record/meters/sleeps/interrupts.h"

#include <bpf/btf.h>

#include "base/memory.h"
#include "base/text.h"

/* The fields of preempt_count that count hard interrupts and NMIs. */
#define HARD_MASK 0x00ff0000U
/* They are a byte higher in kernels that also count how often interrupts were turned off. */
#define SHIFTED_HARD_MASK 0x7f000000U

DEFINE_AUTO(struct btf *, btf__free)

static int64_t offset_of_member(const struct btf *btf, uint32_t type_id, const char *name)
{
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, type_id));

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		int64_t inner = member->name_off ? -1 : offset_of_member(btf, member->type, name);

		if (text_equal(btf__name_by_offset(btf, member->name_off), name))
			inner = 0;
		if (inner >= 0)
			return btf_member_bit_offset(type, i) / 8 + inner;
	}
	return -1;
}

/* The offset of a per-CPU variable, or -1. With `member`, of that member of the variable. */
static int64_t offset_of(const struct btf *btf, const char *name, const char *member)
{
	int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
	const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
		const struct btf_type *variable = btf__type_by_id(btf, place->type);

		if (!text_equal(btf__name_by_offset(btf, variable->name_off), name))
			continue;

		int64_t inner = member ? offset_of_member(btf, variable->type, member) : 0;

		return inner < 0 ? -1 : place->offset + inner;
	}
	return -1;
}

static bool has_member(const struct btf *btf, const char *structure, const char *member)
{
	int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);

	return id > 0 && offset_of_member(btf, id, member) >= 0;
}

struct interrupt_layout interrupt_layout_find(void)
{
	AUTO(btf__free) struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		return (struct interrupt_layout){ 0 };

	int64_t queue = offset_of(btf, "runqueues", NULL);
	int64_t count = offset_of(btf, "__preempt_count", NULL);
	bool is_shifted = offset_of(btf, "local_interrupt_disable_state", NULL) >= 0;

	if (count < 0) /* Linux 6.2 to 6.14 */
		count = offset_of(btf, "pcpu_hot", "preempt_count");
	return (struct interrupt_layout){
		.is_known = has_member(btf, "thread_info", "preempt_count") ||
			    (queue >= 0 && count >= 0 && has_member(btf, "sched_entity", "cfs_rq")),
		.hard_mask = is_shifted ? SHIFTED_HARD_MASK : HARD_MASK,
		.distance = count - queue,
	};
}
