/* Sends the Python stack of each sample. The recorder pairs the two by CPU, stack and time. */
#include "bpf/python_walk.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct pt_regs___python {
	unsigned long sp;
} __attribute__((preserve_access_index));

enum { KEEP_SAMPLE = 1 };

SEC("perf_event")
int python_sample(void *context)
{
	struct python_walk *walk = python_walk_stack(WALKER_OF_SAMPLES);

	if (walk) {
		const struct pt_regs___python *user =
			(void *)bpf_task_pt_regs(bpf_get_current_task_btf());

		walk->stack.id = user->sp;
		walk->stack.end_ns = bpf_ktime_get_ns();
		python_send_stack(walk, PYTHON_SAMPLE);
	}
	return KEEP_SAMPLE;
}
