#include "record/collect/processes.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "record/collect/executables.h"
#include "record/collect/jit_map.h"

#define SWEEP_NS NSEC_PER_SEC

enum {
	/* How many other processes are asked for the files of one that is gone. */
	MAX_ANCESTORS = 4,
	MAX_NEIGHBOURS = 4,
	JIT_NOTES_PER_ROUND = 4, /* of one map: what the recorder takes in a round */
};

struct process {
	pid_t pid, parent_pid;
	uint64_t cgroup_id;
	VECTOR(struct mapping) mappings; /* only those with work left */
	size_t nr_sought, nr_wanted; /* of those, from the first */
	bool has_anonymous_code;
	struct jit_map *jit_map;
	bool sampled_in_file;
	uint64_t gone_ns; /* when it was first missed, or 0 */
	struct {
		bool listed, forked, executed, sampled;
	} round;
};

struct processes {
	const struct hierarchy *hierarchy;
	struct map by_pid; /* of struct process */
	VECTOR(struct process *) of_round;
	struct executables executables;
	struct jit_output jit_output;
	uint64_t swept_ns;
};

struct processes *processes_new(const struct hierarchy *hierarchy, struct keeper *keeper,
				struct channel *channel, struct diagnostics *diagnostics)
{
	struct processes *processes = NEW(struct processes);

	processes->hierarchy = hierarchy;
	processes->by_pid = MAP_OF(struct process);
	processes->executables =
		(struct executables){ keeper, channel, diagnostics, MAP_OF(struct executable *) };
	processes->jit_output = (struct jit_output){ channel, diagnostics, 0 };
	return processes;
}

static struct process *touch(struct processes *processes, pid_t pid)
{
	struct process *process = map_get_u64(&processes->by_pid, pid, NULL);

	process->pid = pid;
	if (!EXCHANGE(process->round.listed, true))
		vector_add(&processes->of_round, process);
	return process;
}

void processes_mapped(struct processes *processes, const struct mmap_record *record)
{
	struct process *process = touch(processes, record->pid);

	/* With a build id, a memfd holds a whole program. */
	if (!record->build_id.size && mapping_is_anonymous(record->path))
		process->has_anonymous_code = true;
	else if (*record->path == '/' && (record->build_id.size || record->inode))
		vector_add(&process->mappings,
			   (struct mapping){ executables_get(&processes->executables, record),
					     record->start, record->start + record->len });
}

void processes_forked(struct processes *processes, pid_t pid, pid_t parent_pid)
{
	struct process *process = touch(processes, pid);

	process->parent_pid = parent_pid;
	process->round.forked = true;
}

void processes_executed(struct processes *processes, pid_t pid)
{
	touch(processes, pid)->round.executed = true;
}

void processes_sampled(struct processes *processes, pid_t pid, uint64_t cgroup_id)
{
	struct process *process = touch(processes, pid);

	process->cgroup_id = cgroup_id;
	process->round.sampled = process->sampled_in_file = true;
}

static struct process *parent_of(const struct processes *processes, const struct process *process)
{
	return process->parent_pid ? map_find_u64(&processes->by_pid, process->parent_pid) : NULL;
}

static void save_jit_map(struct processes *processes, struct process *process, size_t max_notes)
{
	while (process->jit_map && process->sampled_in_file && max_notes-- &&
	       jit_map_save(process->jit_map, &processes->jit_output))
		channel_write(processes->jit_output.channel);
}

static void close_jit_map(struct processes *processes, struct process *process)
{
	save_jit_map(processes, process, SIZE_MAX);
	jit_map_free(TAKE(process->jit_map));
}

static void inherit(struct processes *processes, struct process *process)
{
	if (!EXCHANGE(process->round.forked, false))
		return;

	struct process *parent = parent_of(processes, process);

	/* The pid may have had another owner. */
	close_jit_map(processes, process);
	process->gone_ns = 0;
	if (!parent || parent == process || process->round.executed)
		return;
	inherit(processes, parent);
	vector_append(&process->mappings, parent->mappings.items, parent->mappings.len);
	process->has_anonymous_code |= parent->has_anonymous_code;
}

/* A short command in a container is mostly gone by now, but the shell that ran it is not. */
static void seek(struct processes *processes, const struct process *process,
		 const struct mapping *mapping)
{
	executables_seek_mapped(&processes->executables, mapping, process->pid);
	for (int i = 0; i < MAX_ANCESTORS && process && process->parent_pid; i++) {
		executables_seek_beside(&processes->executables, mapping->file,
					process->parent_pid);
		process = parent_of(processes, process);
	}
}

/* What a runtime starts in a running container, such as a probe, has no ancestor inside it. */
static void seek_in_cgroup(struct processes *processes, uint64_t cgroup_id, struct executable *file)
{
	const struct hierarchy *hierarchy = processes->hierarchy;
	AUTO_FREE char *path = hierarchy ? hierarchy_path_of(hierarchy, cgroup_id) : NULL;

	if (!path)
		return;

	AUTO_FREE char *members_path = xasprintf("%s%s/cgroup.procs", hierarchy->mount_point, path);
	AUTO(fclose) FILE *members = fopen(members_path, "re");
	char line[32];

	for (int i = 0; i < MAX_NEIGHBOURS && members && fgets(line, sizeof(line), members); i++)
		executables_seek_beside(&processes->executables, file, strtol(line, NULL, 10));
}

static void serve_process(struct processes *processes, struct process *process)
{
	while (process->nr_sought < process->mappings.len)
		seek(processes, process, &process->mappings.items[process->nr_sought++]);
	if (process->has_anonymous_code && !process->jit_map)
		process->jit_map = jit_map_open(process->pid);
	if (!process->round.sampled)
		return;
	while (process->nr_wanted < process->mappings.len) {
		struct executable *file = process->mappings.items[process->nr_wanted++].file;

		if (executable_is_missing(file))
			seek_in_cgroup(processes, process->cgroup_id, file);
		executables_want(&processes->executables, file);
	}
	save_jit_map(processes, process, JIT_NOTES_PER_ROUND);
}

static void serve_round(struct processes *processes)
{
	vector_for_each(process, &processes->of_round)
		inherit(processes, *process);
	vector_for_each(process, &processes->of_round) {
		serve_process(processes, *process);
		memset(&(*process)->round, 0, sizeof((*process)->round));
	}
	processes->of_round.len = 0;
}

static void drop_finished_mappings(struct process *process)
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
static void sweep(struct processes *processes, uint64_t round_ns)
{
	struct map before = EXCHANGE(processes->by_pid, MAP_OF(struct process));

	map_for_each(struct process, process, &before) {
		/* By now its last samples have come through. */
		if (process->gone_ns && round_ns > process->gone_ns + SWEEP_NS / 2) {
			close_jit_map(processes, process);
			vector_release(&process->mappings);
			continue;
		}
		if (!process->gone_ns && kill(process->pid, 0) < 0 && errno == ESRCH)
			process->gone_ns = clock_ns(CLOCK_MONOTONIC);
		save_jit_map(processes, process, JIT_NOTES_PER_ROUND);
		drop_finished_mappings(process);
		*(struct process *)map_get_u64(&processes->by_pid, process->pid, NULL) = *process;
	}
	map_clear(&before);
	executables_sweep(&processes->executables);
	processes->swept_ns = round_ns;
}

void processes_end_round(struct processes *processes, uint64_t round_ns)
{
	serve_round(processes);
	if (round_ns >= processes->swept_ns + SWEEP_NS)
		sweep(processes, round_ns);
}

void processes_begin_file(struct processes *processes)
{
	serve_round(processes);
	map_for_each(struct process, process, &processes->by_pid) {
		process->sampled_in_file = false;
		process->nr_wanted = 0;
		if (process->jit_map)
			jit_map_rewind(process->jit_map);
	}
	processes->jit_output.saved_bytes = 0;
	executables_begin_file(&processes->executables);
}

void processes_finish(struct processes *processes)
{
	serve_round(processes);
	map_for_each(struct process, process, &processes->by_pid)
		close_jit_map(processes, process);
	executables_finish(&processes->executables);
}
