#include "record/stacks/spaces.h"

#include <sys/param.h>

#include "record/session/session.h"

/* A task is still sampled after the record of its exit, and an add-on's stack may come late. */
#define LINGER_NS (2 * NSEC_PER_SEC)

struct process_code {
	pid_t pid, parent_pid;
	long nr_threads;
	uint64_t doubted_ns; /* since when it may be gone, or 0 */
	struct code_space *space; /* the latest, or NULL */
};

void code_space_hold(struct code_space *space)
{
	if (space)
		space->users++;
}

static void release_range(const struct code_range *range)
{
	if (range->file)
		range->file->users--;
}

static void hold_range(const struct code_range *range)
{
	if (range->file)
		range->file->users++;
}

void code_space_put(struct code_space *space)
{
	if (!space || --space->users)
		return;
	vector_for_each(range, &space->ranges)
		release_range(range);
	vector_release(&space->ranges);
	free(space);
}

/* The links to earlier spaces belong to the table, not to those who hold one. */
static void put_with_earlier(struct code_space *space)
{
	for (struct code_space *earlier; space; space = earlier) {
		earlier = TAKE(space->earlier);
		code_space_put(space);
	}
}

void spaces_init(struct spaces *spaces, struct code_files *files)
{
	*spaces = (struct spaces){ files, MAP_OF(struct process_code), 0 };
}

void spaces_release(struct spaces *spaces)
{
	map_for_each(struct process_code, process, &spaces->by_pid)
		put_with_earlier(process->space);
	map_clear(&spaces->by_pid);
}

/* The index of the first range that ends after the address. */
static size_t first_after(const struct code_space *space, uint64_t address)
{
	size_t low = 0, high = space->ranges.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->ranges.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct code_range *code_space_range_at(const struct code_space *space, uint64_t address)
{
	size_t index = space ? first_after(space, address) : 0;

	if (!space || index == space->ranges.len || space->ranges.items[index].start > address)
		return NULL;
	return &space->ranges.items[index];
}

struct code_space *spaces_find(const struct spaces *spaces, pid_t pid, uint64_t time_ns)
{
	const struct process_code *process = map_find_u64(&spaces->by_pid, pid);
	struct code_space *space = process ? process->space : NULL;

	while (space && space->start_ns > time_ns && space->earlier)
		space = space->earlier;
	return space;
}

size_t spaces_lineage(const struct spaces *spaces, pid_t pid, pid_t *pids, size_t max)
{
	size_t count = 0;

	do {
		const struct process_code *process = map_find_u64(&spaces->by_pid, pid);

		pids[count++] = pid;
		pid = process ? process->parent_pid : 0;
	} while (pid && count < max);
	return count;
}

/* `model` may be NULL. */
static struct code_space *new_space(const struct code_space *model, uint64_t id, uint64_t start_ns)
{
	struct code_space *space = NEW(struct code_space);

	*space = (struct code_space){ .id = id, .start_ns = start_ns, .users = 1 };
	if (model) {
		vector_append(&space->ranges, model->ranges.items, model->ranges.len);
		memcpy(space->roots, model->roots, sizeof(space->roots));
	}
	vector_for_each(range, &space->ranges)
		hold_range(range);
	return space;
}

static void start_space(struct spaces *spaces, struct process_code *process,
			const struct code_space *model, uint64_t time_ns)
{
	struct code_space *space = new_space(model, ++spaces->last_id, time_ns);

	space->earlier = EXCHANGE(process->space, space);
}

static void make_writable(struct process_code *process)
{
	struct code_space *held = process->space;

	if (held->users == 1)
		return;
	process->space = new_space(held, held->id, held->start_ns);
	process->space->earlier = TAKE(held->earlier);
	code_space_put(held);
}

static bool is_same_code(const struct code_range *a, const struct code_range *b)
{
	return a->file == b->file && (!a->file || a->bias == b->bias);
}

/* Puts the range in the place of those from `first` to before `end`, and keeps what sticks out. */
static void replace_ranges(struct code_space *space, size_t first, size_t end,
			   struct code_range range)
{
	struct code_range pieces[3];
	size_t count = 0;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): end is at most the length */
	if (first < end && space->ranges.items[first].start < range.start) {
		pieces[count] = space->ranges.items[first];
		pieces[count++].end = range.start;
	}
	pieces[count++] = range;
	if (first < end && space->ranges.items[end - 1].end > range.end) {
		pieces[count] = space->ranges.items[end - 1];
		pieces[count++].start = range.end;
	}
	for (size_t i = 0; i < count; i++)
		hold_range(&pieces[i]);
	for (size_t i = first; i < end; i++)
		release_range(&space->ranges.items[i]);
	vector_reserve(&space->ranges, count);
	memmove(space->ranges.items + first + count, space->ranges.items + end,
		(space->ranges.len - end) * sizeof(range));
	memcpy(space->ranges.items + first, pieces, count * sizeof(range));
	space->ranges.len += count - (end - first);
}

static void add_range(struct spaces *spaces, struct process_code *process, struct code_range range,
		      uint64_t time_ns)
{
	const struct code_space *space = process->space;
	size_t first = first_after(space, range.start), end = first;
	bool replaces_code = false;

	for (; end < space->ranges.len && space->ranges.items[end].start < range.end; end++) {
		const struct code_range *old = &space->ranges.items[end];

		/* A JIT compiler changes the protection of its pages all the time. */
		if (is_same_code(old, &range) && old->start <= range.start && range.end <= old->end)
			return;
		replaces_code |= !is_same_code(old, &range);
	}
	/* One space for each round at most, however often a process does this. */
	if (replaces_code && (!space->earlier || time_ns - space->start_ns >= ROUND_NS))
		start_space(spaces, process, space, time_ns);
	make_writable(process);
	if (replaces_code)
		process->space->id = ++spaces->last_id;
	replace_ranges(process->space, first, end, range);
}

/* A device and an inode stand for one file only as long as a process has that file mapped. */
static bool is_still_mapped(const struct spaces *spaces, const struct code_file *file)
{
	const struct process_code *process = map_find_u64(&spaces->by_pid, file->first_pid);

	if (!process || process->nr_threads <= 0)
		return false;
	for (const struct code_space *space = process->space; space; space = space->earlier)
		vector_for_each(range, &space->ranges)
			if (range->file == file)
				return true;
	return false;
}

static struct code_file *file_of(struct spaces *spaces, const struct mmap_record *mapping,
				 uint64_t time_ns)
{
	struct code_file *file = code_files_find(spaces->files, mapping);

	if (!file || (mapping->inode && !is_still_mapped(spaces, file)))
		file = code_files_add(spaces->files, mapping);
	code_file_mapped(
		file, mapping,
		time_ns ? clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - time_ns) : 0);
	return file;
}

static void apply_mmap(struct spaces *spaces, struct process_code *process,
		       const struct mmap_record *mapping, uint64_t time_ns)
{
	struct code_range range = { mapping->start, mapping->start + mapping->len,
				    mapping->start - mapping->pgoff, NULL };

	/* An exec that changes privileges is reported as an exit, just before its mappings. */
	process->nr_threads = MAX(process->nr_threads, 1);
	process->doubted_ns = 0;
	if (!process->space)
		start_space(spaces, process, NULL, 0);
	if (!mapping_is_anonymous(mapping->path))
		range.file = file_of(spaces, mapping, time_ns);
	if (range.start < range.end)
		add_range(spaces, process, range, time_ns);
}

static void begin_life(struct spaces *spaces, struct process_code *process,
		       const struct code_space *model, uint64_t time_ns)
{
	start_space(spaces, process, model, time_ns);
	process->nr_threads = 1;
	process->doubted_ns = 0;
}

static void apply_fork(struct spaces *spaces, struct process_code *process, struct task_record task,
		       bool is_description, uint64_t time_ns)
{
	if (task.pid != task.tid) {
		process->nr_threads++;
		return;
	}
	process->parent_pid = task.parent_pid;
	begin_life(spaces, process,
		   is_description ? NULL : spaces_find(spaces, task.parent_pid, UINT64_MAX),
		   time_ns);
}

void spaces_apply(struct spaces *spaces, const struct perf_event_header *record)
{
	const struct record_trailer *end = (const void *)((const char *)record + record->size);
	uint64_t time_ns = end[-1].time_ns;
	struct cursor body = record_body(record), start = body;
	pid_t pid = cursor_u32(&start, "the pid, with which all four records start");
	struct process_code *process = map_get_u64(&spaces->by_pid, pid, NULL);

	process->pid = pid;
	if (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
		struct mmap_record mapping = mmap_record_parse(record->type, record->misc, &body);

		apply_mmap(spaces, process, &mapping, time_ns);
	} else if (record->type == PERF_RECORD_FORK) {
		apply_fork(spaces, process, task_record_parse(&body),
			   record->misc & PERF_RECORD_MISC_FORK_EXEC, time_ns);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		begin_life(spaces, process, NULL, time_ns);
	} else if (record->type == PERF_RECORD_EXIT && --process->nr_threads <= 0) {
		process->doubted_ns = time_ns;
	}
}

void spaces_doubt(struct spaces *spaces, uint64_t now_ns)
{
	map_for_each(struct process_code, process, &spaces->by_pid)
		process->doubted_ns = process->doubted_ns ?: now_ns;
}

void spaces_sweep(struct spaces *spaces, uint64_t now_ns)
{
	size_t gone = 0;

	map_for_each(struct process_code, process, &spaces->by_pid) {
		struct code_space *oldest =
			spaces_find(spaces, process->pid, now_ns - MIN(now_ns, LINGER_NS));

		if (oldest)
			put_with_earlier(TAKE(oldest->earlier));
		if (process->doubted_ns && process->doubted_ns + LINGER_NS < now_ns)
			put_with_earlier(TAKE(process->space));
		gone += !process->space;
	}
	/* A map cannot drop entries; making a new one must be worth the copying. */
	if (gone <= spaces->by_pid.len / 4)
		return;

	struct map before = EXCHANGE(spaces->by_pid, MAP_OF(struct process_code));

	map_for_each(struct process_code, process, &before)
		if (process->space)
			*(struct process_code *)map_get_u64(&spaces->by_pid, process->pid, NULL) =
				*process;
	map_clear(&before);
}
