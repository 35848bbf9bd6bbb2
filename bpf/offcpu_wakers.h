/*
 * Whether a wake-up is the work of the task that is running.
 *
 * One that comes from an interrupt is not: the task merely happened to be there. The exception is
 * a packet over the loopback device or a veth pair. The kernel delivers it in a soft interrupt,
 * but at once and on the sender's CPU.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/offcpu.h"

#define SERVING_SOFTIRQ 0x100 /* in preempt_count */
#define NET_RX_SOFTIRQ 3

const volatile struct interrupt_layout interrupts = {};

/* Addresses of tasks. */
struct delivery {
	__u64 sender; /* has queued a packet on this CPU */
	__u64 served; /* had done so when the latest soft interrupt began to deliver packets */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct delivery);
} deliveries SEC(".maps");

static __always_inline struct delivery *delivery_here(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&deliveries, &only);
}

/*
 * On x86 it is a per-CPU variable, which BPF can name only if the kernel has CONFIG_KALLSYMS_ALL.
 * But it lies at a fixed distance from the CPU's run queue.
 */
static __always_inline __u32 preempt_count(const struct task_struct *current)
{
	__u32 count = ~0U;

	if (bpf_core_field_exists(current->thread_info.preempt_count))
		return current->thread_info.preempt_count;
	if (bpf_core_field_exists(current->se.cfs_rq))
		bpf_probe_read_kernel(&count, sizeof(count),
				      (const char *)current->se.cfs_rq->rq + interrupts.distance);
	return count;
}

static __always_inline bool is_the_waker(const struct task_struct *current)
{
	if (is_idle(current))
		return false;

	__u32 count = preempt_count(current);

	if (count & interrupts.hard_mask)
		return false;
	if (!(count & SERVING_SOFTIRQ))
		return true;

	const struct delivery *delivery = delivery_here();

	return delivery && delivery->served == bpf_get_current_task();
}

SEC("raw_tp/netif_rx")
int packet_queued(void *context)
{
	struct delivery *delivery = delivery_here();

	if (delivery &&
	    !(preempt_count(bpf_get_current_task_btf()) & (interrupts.hard_mask | SERVING_SOFTIRQ)))
		delivery->sender = bpf_get_current_task();
	return 0;
}

SEC("raw_tp/softirq_entry")
int BPF_PROG(softirq_begins, unsigned int kind)
{
	struct delivery *delivery = delivery_here();

	if (!delivery)
		return 0;
	if (kind == NET_RX_SOFTIRQ)
		*delivery = (struct delivery){ .served = delivery->sender };
	else
		delivery->served = 0;
	return 0;
}
