#include "record/collect/watched.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "elf/mapped_file.h"
#include "jit/dump.h"

/* Of one process. The searches are counted in each file. */
enum { MAX_RANGES = 8192, MAX_JIT_RANGES = 1024, MAX_TEXT_SEARCHES = 64 };

void watched_free(struct watched *process)
{
	while (process) {
		watched_replace_mappings(process, 1);
		watched_drop_mappings(process, UINT64_MAX);
		jit_notes_free(process->jit);
		vector_release(&process->ranges);
		vector_release(&process->jit_ranges);
		vector_release(&process->addresses);
		free(EXCHANGE(process, process->predecessor));
	}
}

/* The first that ends at the address or after it. */
static size_t find_jit_range(const struct watched *process, uint64_t address)
{
	size_t low = 0, high = process->jit_ranges.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (process->jit_ranges.items[middle].end < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* They only filter addresses, so past the limit a range may take in what lies between. */
static void add_jit_range(struct watched *process, uint64_t start, uint64_t end)
{
	size_t len = process->jit_ranges.len, first = find_jit_range(process, start), next;

	if (len == MAX_JIT_RANGES)
		first = MIN(first, len - 1);
	vector_reserve(&process->jit_ranges, 1);

	struct code_range *ranges = process->jit_ranges.items;

	for (next = first;
	     next < len && (ranges[next].start <= end || (len == MAX_JIT_RANGES && next == first));
	     next++) {
		start = MIN(start, ranges[next].start);
		end = MAX(end, ranges[next].end);
	}
	memmove(ranges + first + 1, ranges + next, (len - next) * sizeof(*ranges));
	ranges[first] = (struct code_range){ .start = start, .end = end };
	process->jit_ranges.len = len + 1 - (next - first);
}

static void replace(struct code_range *range, uint64_t time_ns)
{
	range->replaced_ns = MIN(range->replaced_ns ?: time_ns, time_ns);
}

/* Returns whether the addresses were another mapping's, in part or whole. */
static bool cover(struct watched *process, uint64_t start, uint64_t end, uint64_t time_ns)
{
	bool overlaps = false;

	vector_for_each(range, &process->ranges) {
		overlaps |= range->start < end && start < range->end;
		if (start <= range->start && range->end <= end)
			replace(range, time_ns);
	}
	return overlaps;
}

void watched_map(struct watched *process, struct watch_commons *commons,
		 const struct mmap_record *record, uint64_t time_ns, uint64_t described_ns)
{
	uint64_t start = record->start, end = start + record->len;
	bool has_file = *record->path == '/' && (record->build_id.size || record->inode);
	bool is_anonymous = !record->build_id.size && mapping_is_anonymous(record->path);
	bool may_be_text = described_ns || cover(process, start, end, time_ns);

	if (is_anonymous || (has_file && !record->build_id.size && record->flags & MAP_SHARED))
		add_jit_range(process, start, end);
	process->has_new_dump |= has_file && jit_dump_is_path(record->path);
	if (!has_file && !(is_anonymous && may_be_text))
		return;
	if (process->ranges.len == MAX_RANGES) {
		diagnose(&commons->jit.outlet->diagnostics, "executables_missed", AFFECTS_SYMBOLS,
			 !is_anonymous,
			 "%s was not kept: its process has more than %d mappings of code",
			 record->path, MAX_RANGES);
		return;
	}

	struct code_mapping *mapping = executables_map(&commons->executables, record);

	mapping->time_ns = time_ns ?: process->born_ns;
	mapping->mapped_ns = described_ns ? MAX(described_ns, process->born_ns) : time_ns;
	mapping->is_described = described_ns;
	mapping->may_be_text = may_be_text;
	vector_add(&process->ranges, (struct code_range){ start, end, .mapping = mapping });
}

void watched_inherit(struct watched *child, const struct watched *parent)
{
	vector_for_each(range, &parent->ranges)
		if (!range->replaced_ns)
			vector_add(&child->ranges,
				   (struct code_range){
					   range->start, range->end,
					   .mapping = code_mapping_share(range->mapping) });
	child->nr_sought = child->ranges.len;
	vector_append(&child->jit_ranges, parent->jit_ranges.items, parent->jit_ranges.len);
}

void watched_replace_mappings(struct watched *process, uint64_t time_ns)
{
	vector_for_each(range, &process->ranges)
		replace(range, time_ns);
}

void watched_drop_mappings(struct watched *process, uint64_t replaced_before_ns)
{
	size_t len = 0, nr_sought = 0;

	for (size_t i = 0; i < process->ranges.len; i++) {
		struct code_range range = process->ranges.items[i];

		if (range.replaced_ns && range.replaced_ns < replaced_before_ns) {
			code_mapping_put(range.mapping);
			continue;
		}
		process->ranges.items[len++] = range;
		nr_sought += i < process->nr_sought;
	}
	process->ranges.len = len;
	process->nr_sought = nr_sought;
}

static void open_jit(struct watched *process, struct watch_commons *commons)
{
	const struct seeker *seeker = &process->seeker;

	if (process->jit || process->ended_ns || !commons->proc_is_ours)
		return;

	struct jit_file *file = jit_file_open(commons->jit.outlet, seeker->pid, seeker->mounts,
					      process->born_ns, process->follows_jit);

	if (!file)
		return;
	process->jit = jit_notes_new(&commons->jit, file, seeker->pid, process->born_ns);
	process->has_new_dump = true;
}

static void offer_dumps(struct watched *process, struct watch_commons *commons)
{
	if (!process->jit || !EXCHANGE(process->has_new_dump, false))
		return;
	vector_for_each(range, &process->ranges) {
		const struct mmap_record *record = &range->mapping->record;

		if (!jit_dump_is_path(record->path) ||
		    !guard_enter(commons->jit.outlet->guard,
				 suspect_of(process->seeker.mounts, record->path)))
			continue;

		int fd = mapped_file_open(record, 0, NULL, 0);

		if (fd >= 0)
			jit_file_offer_dump(jit_notes_file(process->jit), fd, record->path);
	}
}

void watched_look_at_jit(struct watched *process, struct watch_commons *commons)
{
	if (!process->jit_ranges.len)
		return;
	open_jit(process, commons);
	offer_dumps(process, commons);
	if (process->jit)
		jit_notes_look(process->jit);
}

void watched_hold_files(struct watched *process, struct watch_commons *commons)
{
	while (process->nr_sought < process->ranges.len) {
		const struct code_range *range = &process->ranges.items[process->nr_sought++];

		range->mapping->is_replaced = range->replaced_ns;
		executables_hold(&commons->executables, range->mapping, &process->seeker);
	}
}

/* What a runtime starts in a running container, such as a probe, has no ancestor inside it. */
static bool ask_cgroup(struct seeker *seeker, const struct hierarchy *hierarchy)
{
	AUTO_FREE char *path = hierarchy ? hierarchy_path_of(hierarchy, seeker->cgroup_id) : NULL;
	AUTO_FREE char *list =
		path ? xasprintf("%s%s/cgroup.procs", hierarchy->mount_point, path) : NULL;
	AUTO(fclose) FILE *members = list ? fopen(list, "re") : NULL;
	char line[32];

	seeker->nr_neighbours = 0;
	while (members && seeker->nr_neighbours < MAX_NEIGHBOURS &&
	       fgets(line, sizeof(line), members))
		seeker->neighbours[seeker->nr_neighbours++] = strtol(line, NULL, 10);
	return seeker->nr_neighbours;
}

static void want_range(struct watched *process, struct watch_commons *commons,
		       struct code_range *range)
{
	struct code_mapping *mapping = range->mapping;
	struct seeker seeker = process->seeker;

	mapping->is_replaced = range->replaced_ns;
	mapping->may_be_text &= process->nr_text_searches < MAX_TEXT_SEARCHES;

	enum mapped_kind kind = executables_want(&commons->executables, mapping, &seeker);

	if (kind == MAPPED_GONE && ask_cgroup(&seeker, commons->hierarchy))
		kind = executables_want(&commons->executables, mapping, &seeker);
	if (kind == MAPPED_GONE)
		executables_give_up(&commons->executables, mapping);
	if (kind == MAPPED_UNPROVEN)
		range->unproven_ns = clock_ns(CLOCK_MONOTONIC);
	mapping->is_noted = true;
	mapping->holds_jit_code = kind == MAPPED_OTHER;
	process->nr_text_searches += mapping->holds_jit_code && mapping->may_be_text;
}

void watched_prove(struct watched *process, struct watch_commons *commons, uint64_t known_ns)
{
	vector_for_each(range, &process->ranges) {
		if (!range->unproven_ns || range->unproven_ns > known_ns)
			continue;
		executables_decide(&commons->executables, range->mapping, &process->seeker,
				   !range->replaced_ns || range->replaced_ns > range->unproven_ns);
		range->unproven_ns = 0;
	}
}

void watched_want(struct watched *process, struct watch_commons *commons, uint64_t address)
{
	vector_for_each(range, &process->ranges) {
		if (address < range->start || address >= range->end)
			continue;
		if (!range->mapping->is_noted)
			want_range(process, commons, range);
		if (range->mapping->holds_jit_code)
			add_jit_range(process, range->start, range->end);
	}

	size_t at = find_jit_range(process, address);

	if (at == process->jit_ranges.len || address < process->jit_ranges.items[at].start)
		return;
	if (!process->jit && !EXCHANGE(process->has_sought_jit, true))
		watched_look_at_jit(process, commons);
	if (process->jit)
		jit_notes_want(process->jit, address);
}
