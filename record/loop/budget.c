#include "record/loop/budget.h"

#include <linux/capability.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "record/events/open.h"

enum {
	PART_OF_MEMORY = 32,
	SMALLEST_RING = 512 << 10, /* unless there is no room even for that */
	LARGEST_RING = 16 << 20,
	SIDEBAND_RING = 512 << 10,
	SIDEBAND_RESERVE = 64 << 10,
	USUAL_MLOCK_KB = 516,
};

/* The first that leaves the ring room for so long is taken. The kernel reserves all of a copy. */
static const struct {
	uint32_t size, ring_ms;
} copy_choices[] = { { 60 << 10, 120 }, { 32 << 10, 60 }, { 16 << 10, 60 } };

static bool may_lock_freely(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[0].effective & 1U << CAP_IPC_LOCK || perf_setting("paranoid", 2) < 0;
}

uint64_t ring_allowance(size_t nr_cpus)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t allowance = MIN(RING_BUDGET, memory / PART_OF_MEMORY);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (may_lock_freely() || limit.rlim_cur >= allowance)
		return allowance;
	return MIN(allowance,
		   limit.rlim_cur + perf_setting("mlock_kb", USUAL_MLOCK_KB) * 1024 * nr_cpus);
}

/* The largest power of two up to `bytes`, and at least a page. */
static size_t ring_within(uint64_t bytes)
{
	size_t size = getpagesize();

	while (size <= bytes / 2)
		size *= 2;
	return size;
}

static uint64_t bytes_per_second(struct ring_demand demand, uint64_t copy_size)
{
	return demand.bytes_per_second + demand.copies_per_second * copy_size;
}

static uint32_t fitting_copy(struct ring_demand demand, size_t ring_size)
{
	for (size_t i = 0; demand.copies_per_second && i < ARRAY_SIZE(copy_choices); i++) {
		uint64_t size = copy_choices[i].size;

		/* At any rate, a few samples may come at once. */
		if (bytes_per_second(demand, size) * copy_choices[i].ring_ms / 1000 <= ring_size &&
		    8 * size <= ring_size)
			return size;
	}
	return 0;
}

/* Room for a second of samples: a write to a busy disk can take that long. */
static size_t wanted_size(struct ring_demand demand, uint32_t copy_size)
{
	uint64_t bytes = bytes_per_second(demand, copy_size);

	return ring_within(2 * MIN(MAX(bytes, SMALLEST_RING), LARGEST_RING) - 1);
}

struct ring_plan ring_plan(struct ring_demand demand, uint64_t bytes_per_cpu)
{
	uint64_t room = bytes_per_cpu - MIN(bytes_per_cpu, 2 * (uint64_t)getpagesize());
	size_t largest = ring_within(room - MAX(room / 16, MIN(room / 4, SIDEBAND_RESERVE)));
	struct ring_plan plan = { .sample_size = demand.chosen_size };

	plan.copy_size = fitting_copy(demand, demand.chosen_size ?: MIN(largest, LARGEST_RING));
	if (!demand.chosen_size)
		plan.sample_size = MIN(largest, wanted_size(demand, plan.copy_size));
	if (plan.copy_size)
		plan.copies_last_ns =
			plan.sample_size * NSEC_PER_SEC / bytes_per_second(demand, plan.copy_size);
	/* A size that the user chose may go beyond the budget. */
	room = plan.sample_size < room ? room - plan.sample_size : room;
	plan.sideband_size = ring_within(MIN(room, MAX(demand.chosen_size / 4, SIDEBAND_RING)));
	return plan;
}
