#include "record/events/cpus.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

bool cpus_contain(const cpu_list *cpus, int cpu)
{
	return cpus->len && bsearch(&cpu, cpus->items, cpus->len, sizeof(cpu), compare_cpus);
}

void cpus_add(cpu_list *cpus, int cpu)
{
	if (cpus_contain(cpus, cpu))
		return;
	vector_add(cpus, cpu);
	vector_sort(cpus, compare_cpus);
}

char *cpus_text(const cpu_list *cpus)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < cpus->len; i++) {
		int first = cpus->items[i];

		while (i + 1 < cpus->len && cpus->items[i + 1] == cpus->items[i] + 1)
			i++;
		free(EXCHANGE(text, xasprintf("%s%s%d", text, *text ? "," : "", first)));
		if (cpus->items[i] > first)
			free(EXCHANGE(text, xasprintf("%s-%d", text, cpus->items[i])));
	}
	return text;
}

bool cpus_parse(cpu_list *cpus, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	bool chosen[MAX_CPUS] = { 0 }, any = false;

	vector_for_each(cpu, cpus)
		chosen[*cpu] = true;
	for (char *rest = copy, *range; (range = text_next_item(&rest, ","));) {
		const char *from = strsep(&range, "-");
		uint64_t first, last;

		if (!text_to_u64(from, &first) || !text_to_u64(range ? range : from, &last) ||
		    first > last || last >= MAX_CPUS)
			return false;
		while (first <= last)
			chosen[first++] = true;
		any = true;
	}
	cpus->len = 0;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (chosen[cpu])
			vector_add(cpus, cpu);
	return any;
}

int cpus_read_online(cpu_list *cpus, struct error *err)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, ONLINE_CPUS, MAX_KERNEL_FILE, NULL);

	if (!text)
		return fail_errno(err, "cannot read " ONLINE_CPUS);
	return cpus_parse(cpus, text) ? 0 : fail(err, ONLINE_CPUS " is not a list of CPUs");
}
