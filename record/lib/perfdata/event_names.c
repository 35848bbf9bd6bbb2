#include "perfdata/event_names.h"

#include <ctype.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

/* In these tables the index is the kernel's number, and an entry lists the names perf accepts. */
static const char *const hardware_events[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles|cpu-cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches|branch-instructions",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend|idle-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend|idle-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
};

static const char *const software_events[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
	[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults|faults",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches|cs",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations|migrations",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
	[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
	[PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
	[PERF_COUNT_SW_DUMMY] = "dummy",
	[PERF_COUNT_SW_BPF_OUTPUT] = "bpf-output",
	[PERF_COUNT_SW_CGROUP_SWITCHES] = "cgroup-switches",
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache|L1-data|l1-d|l1d",
	[PERF_COUNT_HW_CACHE_L1I] = "L1-icache|L1-instruction|l1-i|l1i",
	[PERF_COUNT_HW_CACHE_LL] = "LLC|L2",
	[PERF_COUNT_HW_CACHE_DTLB] = "dTLB|d-tlb|Data-TLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB|i-tlb|Instruction-TLB",
	[PERF_COUNT_HW_CACHE_BPU] = "branch|bpu|btb|bpc",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
};

static const char *const cache_operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = "load|loads|read",
	[PERF_COUNT_HW_CACHE_OP_WRITE] = "store|stores|write",
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = "prefetch|prefetches",
};

static const char *const cache_results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = "refs|reference|ops|access",
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = "misses|miss",
};

/* Steps over the name that *text starts with, and the dash after it. Returns its index, or -1. */
static int take_name(const char **text, const char *const *table, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *name = table[i]; *name; name += *name == '|') {
			size_t len = strcspn(name, "|");
			const char *after = strncasecmp(*text, name, len) ? NULL : *text + len;

			if (after && (!after[0] || (after[0] == '-' && after[1]))) {
				*text = after + (*after == '-');
				return i;
			}
			name += len;
		}
	}
	return -1;
}

#define TAKE_NAME(text, table) take_name(text, table, ARRAY_SIZE(table))

static int64_t hardware_config(const char *name)
{
	int config = TAKE_NAME(&name, hardware_events);

	return *name ? -1 : config;
}

static int64_t software_config(const char *name)
{
	int config = TAKE_NAME(&name, software_events);

	return *name ? -1 : config;
}

/* CACHE[-OPERATION][-RESULT] */
static int64_t cache_config(const char *name)
{
	int cache = TAKE_NAME(&name, caches);
	int operation = TAKE_NAME(&name, cache_operations);
	int result = TAKE_NAME(&name, cache_results);

	if (cache < 0 || *name)
		return -1;
	return cache | (operation < 0 ? 0 : operation << 8) | (result < 0 ? 0 : result << 16);
}

static bool select_event(struct perf_event_attr *attr, uint32_t type, int64_t config)
{
	if (config < 0)
		return false;
	attr->type = type;
	attr->config = config;
	return true;
}

static bool select_raw(struct perf_event_attr *attr, const char *name)
{
	uint64_t config;

	if (name[0] != 'r' || !isxdigit((unsigned char)name[1]))
		return false;

	AUTO_FREE char *number = xasprintf("%s%s", text_after(name, "r0x") ? "" : "0x", name + 1);

	if (!text_to_u64(number, &config))
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = config;
	return true;
}

bool generic_event_find(struct perf_event_attr *attr, const char *name)
{
	return select_event(attr, PERF_TYPE_HARDWARE, hardware_config(name)) ||
	       select_event(attr, PERF_TYPE_SOFTWARE, software_config(name)) ||
	       select_event(attr, PERF_TYPE_HW_CACHE, cache_config(name)) || select_raw(attr, name);
}

static char *first_name(const char *const *table, size_t count, uint64_t index)
{
	return index < count ? xstrndup(table[index], strcspn(table[index], "|")) : NULL;
}

#define FIRST_NAME(table, index) first_name(table, ARRAY_SIZE(table), index)

static char *cache_name(uint32_t config)
{
	AUTO_FREE char *cache = FIRST_NAME(caches, config & 0xff);
	AUTO_FREE char *operation = FIRST_NAME(cache_operations, config >> 8 & 0xff);
	const char *plural = (config >> 8 & 0xff) == PERF_COUNT_HW_CACHE_OP_PREFETCH ? "es" : "s";

	if (!cache || !operation || config >> 16 > PERF_COUNT_HW_CACHE_RESULT_MISS)
		return NULL;
	return xasprintf("%s-%s%s", cache, operation, config >> 16 ? "-misses" : plural);
}

/* On hybrid processors, the upper half of a hardware event's config says which PMU. */
static char *generic_name(const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
		return FIRST_NAME(hardware_events, (uint32_t)attr->config);
	case PERF_TYPE_SOFTWARE:
		return FIRST_NAME(software_events, attr->config);
	case PERF_TYPE_HW_CACHE:
		return cache_name(attr->config);
	case PERF_TYPE_RAW:
		return xasprintf("r%llx", attr->config);
	case PERF_TYPE_TRACEPOINT:
		return xasprintf("tracepoint/config=%llu/", attr->config);
	default:
		return NULL;
	}
}

char *event_name_of(const struct perf_event_attr *attr)
{
	AUTO_FREE char *name = generic_name(attr);
	bool limits_mode = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* perf's default is to leave guests out, but to count them if there is a modifier. */
	bool limits_machine =
		attr->exclude_host || attr->exclude_guest == (limits_mode || attr->precise_ip);
	AUTO_FREE char *modifiers =
		xasprintf("%s%s%s%.*s%s%s", limits_mode && !attr->exclude_kernel ? "k" : "",
			  limits_mode && !attr->exclude_user ? "u" : "",
			  limits_mode && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
			  limits_machine && !attr->exclude_host ? "H" : "",
			  limits_machine && !attr->exclude_guest ? "G" : "");

	if (!name)
		return xasprintf("type-%u/config=0x%llx/", attr->type, attr->config);
	if (!*modifiers || attr->type == PERF_TYPE_TRACEPOINT)
		return TAKE(name);
	return xasprintf("%s:%s", name, modifiers);
}
