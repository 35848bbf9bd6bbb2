#include "record/collect/watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "record/collect/executables.h"
#include "record/collect/jit_map.h"
#include "record/sideband/procfs.h"

#define SWEEP_NS NSEC_PER_SEC

enum {
	/* How many other processes are asked for the files of one that is gone. */
	MAX_ANCESTORS = 4,
	MAX_NEIGHBOURS = 4,
	JIT_NOTES_PER_ROUND = 4, /* of one map: what the recorder takes in a round */
};

struct watched {
	pid_t pid, parent_pid;
	uint64_t cgroup_id;
	VECTOR(struct code_range) mappings; /* only those with work left */
	/* How many of those, from the first, were looked for, wanted, and left by an exec. */
	size_t nr_sought, nr_wanted, nr_replaced;
	bool has_anonymous_code;
	struct jit_map *jit_map;
	bool in_round, sampled_in_round, sampled_in_file;
	uint64_t gone_ns; /* when it was first missed, or 0 */
};

struct watch {
	const struct hierarchy *hierarchy;
	struct map by_pid; /* of struct watched */
	VECTOR(struct watched *) of_round;
	struct executables executables;
	struct jit_output jit_output;
	uint64_t swept_ns;
	bool proc_is_ours; /* else /proc/PID is another process, with another JIT map */
};

struct watch *watch_new(const struct hierarchy *hierarchy, struct keeper *keeper,
			struct channel *channel, struct diagnostics *diagnostics)
{
	struct watch *watch = NEW(struct watch);

	watch->hierarchy = hierarchy;
	watch->proc_is_ours = procfs_is_ours();
	watch->by_pid = MAP_OF(struct watched);
	watch->executables =
		(struct executables){ keeper, channel, diagnostics, MAP_OF(struct executable *) };
	watch->jit_output = (struct jit_output){ channel, diagnostics, 0 };
	return watch;
}

static struct watched *touch(struct watch *watch, pid_t pid)
{
	struct watched *process = map_get_u64(&watch->by_pid, pid, NULL);

	process->pid = pid;
	if (!EXCHANGE(process->in_round, true))
		vector_add(&watch->of_round, process);
	return process;
}

void watch_mapped(struct watch *watch, const struct mmap_record *record)
{
	struct watched *process = touch(watch, record->pid);

	/* With a build id, a memfd holds a whole program. */
	if (!record->build_id.size && mapping_is_anonymous(record->path))
		process->has_anonymous_code = true;
	else if (*record->path == '/' && (record->build_id.size || record->inode))
		vector_add(&process->mappings,
			   (struct code_range){ executables_get(&watch->executables, record),
						record->start, record->start + record->len });
}

void watch_sampled(struct watch *watch, pid_t pid, uint64_t cgroup_id)
{
	struct watched *process = touch(watch, pid);

	process->cgroup_id = cgroup_id;
	process->sampled_in_round = process->sampled_in_file = true;
}

static struct watched *parent_of(const struct watch *watch, const struct watched *process)
{
	return process->parent_pid ? map_find_u64(&watch->by_pid, process->parent_pid) : NULL;
}

static void save_jit_map(struct watch *watch, struct watched *process, size_t max_notes)
{
	while (process->jit_map && process->sampled_in_file && max_notes-- &&
	       jit_map_save(process->jit_map, &watch->jit_output))
		channel_write(watch->jit_output.channel);
}

static void close_jit_map(struct watch *watch, struct watched *process)
{
	save_jit_map(watch, process, SIZE_MAX);
	jit_map_free(TAKE(process->jit_map));
}

void watch_described(struct watch *watch, pid_t pid, pid_t parent_pid)
{
	touch(watch, pid)->parent_pid = parent_pid;
}

void watch_executed(struct watch *watch, pid_t pid)
{
	struct watched *process = touch(watch, pid);

	close_jit_map(watch, process);
	process->has_anonymous_code = false;
	process->nr_replaced = process->mappings.len;
}

void watch_forked(struct watch *watch, pid_t pid, pid_t parent_pid)
{
	struct watched *child = touch(watch, pid);

	/* The pid may have had another owner. */
	watch_executed(watch, pid);
	child->gone_ns = 0;
	child->sampled_in_file = false;
	child->parent_pid = parent_pid;

	const struct watched *parent = parent_of(watch, child);

	if (!parent || parent == child)
		return;
	child->has_anonymous_code = parent->has_anonymous_code;
	for (size_t i = parent->nr_replaced; i < parent->mappings.len; i++)
		vector_add(&child->mappings, parent->mappings.items[i]);
}

/* A short command in a container is mostly gone by now, but the shell that ran it is not. */
static void seek(struct watch *watch, const struct watched *process,
		 const struct code_range *mapping)
{
	executables_seek_mapped(&watch->executables, mapping, process->pid);
	for (int i = 0; i < MAX_ANCESTORS && process && process->parent_pid; i++) {
		executables_seek_beside(&watch->executables, mapping->file, process->parent_pid);
		process = parent_of(watch, process);
	}
}

/* What a runtime starts in a running container, such as a probe, has no ancestor inside it. */
static void seek_in_cgroup(struct watch *watch, uint64_t cgroup_id, struct executable *file)
{
	const struct hierarchy *hierarchy = watch->hierarchy;
	AUTO_FREE char *path = hierarchy ? hierarchy_path_of(hierarchy, cgroup_id) : NULL;

	if (!path)
		return;

	AUTO_FREE char *members_path = xasprintf("%s%s/cgroup.procs", hierarchy->mount_point, path);
	AUTO(fclose) FILE *members = fopen(members_path, "re");
	char line[32];

	for (int i = 0; i < MAX_NEIGHBOURS && members && fgets(line, sizeof(line), members); i++)
		executables_seek_beside(&watch->executables, file, strtol(line, NULL, 10));
}

static void serve_process(struct watch *watch, struct watched *process)
{
	while (process->nr_sought < process->mappings.len)
		seek(watch, process, &process->mappings.items[process->nr_sought++]);
	if (process->has_anonymous_code && !process->jit_map && watch->proc_is_ours)
		process->jit_map = jit_map_open(process->pid);
	if (!process->sampled_in_round)
		return;
	while (process->nr_wanted < process->mappings.len) {
		struct executable *file = process->mappings.items[process->nr_wanted++].file;

		if (executable_is_missing(file))
			seek_in_cgroup(watch, process->cgroup_id, file);
		executables_want(&watch->executables, file);
	}
	save_jit_map(watch, process, JIT_NOTES_PER_ROUND);
}

/* Not before the round's end: its samples may be from before the exec. */
static void drop_replaced_mappings(struct watched *process)
{
	size_t count = EXCHANGE(process->nr_replaced, 0);

	if (!count)
		return;
	process->mappings.len -= count;
	memmove(process->mappings.items, process->mappings.items + count,
		process->mappings.len * sizeof(*process->mappings.items));
	process->nr_sought -= count;
	process->nr_wanted -= MIN(count, process->nr_wanted);
}

static void serve_round(struct watch *watch)
{
	vector_for_each(slot, &watch->of_round) {
		struct watched *process = *slot;

		serve_process(watch, process);
		drop_replaced_mappings(process);
		process->in_round = process->sampled_in_round = false;
	}
	watch->of_round.len = 0;
}

static void drop_finished_mappings(struct watched *process)
{
	size_t len = 0, nr_wanted = 0;

	for (size_t i = 0; i < process->mappings.len; i++) {
		if (!executable_retain(process->mappings.items[i].file, process))
			continue;
		process->mappings.items[len++] = process->mappings.items[i];
		nr_wanted += i < process->nr_wanted;
	}
	process->mappings.len = process->nr_sought = len;
	process->nr_wanted = nr_wanted;
	if (!len)
		vector_release(&process->mappings);
}

/* Asking the kernel beats following EXIT records, which come per thread and can be lost. */
static void sweep(struct watch *watch, uint64_t round_ns)
{
	struct map before = EXCHANGE(watch->by_pid, MAP_OF(struct watched));

	map_for_each(struct watched, process, &before) {
		/* By now its last samples have come through. */
		if (process->gone_ns && round_ns > process->gone_ns + SWEEP_NS / 2) {
			close_jit_map(watch, process);
			vector_release(&process->mappings);
			continue;
		}
		if (!process->gone_ns && kill(process->pid, 0) < 0 && errno == ESRCH)
			process->gone_ns = clock_ns(CLOCK_MONOTONIC);
		save_jit_map(watch, process, JIT_NOTES_PER_ROUND);
		drop_finished_mappings(process);
		*(struct watched *)map_get_u64(&watch->by_pid, process->pid, NULL) = *process;
	}
	map_clear(&before);
	executables_sweep(&watch->executables);
	watch->swept_ns = round_ns;
}

void watch_end_round(struct watch *watch, uint64_t round_ns)
{
	serve_round(watch);
	if (round_ns >= watch->swept_ns + SWEEP_NS)
		sweep(watch, round_ns);
}

void watch_begin_file(struct watch *watch)
{
	serve_round(watch);
	map_for_each(struct watched, process, &watch->by_pid) {
		process->sampled_in_file = false;
		process->nr_wanted = 0;
		if (process->jit_map)
			jit_map_rewind(process->jit_map);
	}
	watch->jit_output.saved_bytes = 0;
	executables_begin_file(&watch->executables);
}

void watch_finish(struct watch *watch)
{
	serve_round(watch);
	map_for_each(struct watched, process, &watch->by_pid)
		close_jit_map(watch, process);
	executables_finish(&watch->executables);
}
