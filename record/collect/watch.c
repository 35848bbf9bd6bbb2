#include "record/collect/watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "procfs/process.h"
#include "record/collect/watched.h"

#define SWEEP_NS NSEC_PER_SEC
#define ROUND_SLACK_NS (NSEC_PER_SEC / 2)

enum { MAX_ANCESTORS = 4, MAX_PREDECESSORS = 16 };

typedef VECTOR(struct watched *) process_list;

struct watch {
	struct watch_commons commons;
	struct guard *guard;
	struct map by_pid; /* of struct watched *: the latest process with each pid */
	process_list of_round; /* with records or samples */
	process_list busy; /* with JIT notes that are not sent yet */
	size_t turn; /* in `busy` */
	uint64_t lateness_ns; /* how long after its time a sample can come */
	uint64_t file_start_ns, round_ns, swept_ns;
	uint64_t known_ns; /* all records up to this time have come */
};

struct watch *watch_new(const struct hierarchy *hierarchy, struct keeper *keeper,
			struct outlet *outlet, uint64_t interval_ns)
{
	struct watch *watch = NEW(struct watch);

	watch->commons = (struct watch_commons){
		.hierarchy = hierarchy,
		.executables = { contents_new(keeper, outlet), outlet, keeper,
				 MAP_OF(struct shared_file *) },
		.jit = { .outlet = outlet, .spent = MAP_OF(struct map_state) },
		.proc_is_ours = procfs_is_ours(),
	};
	watch->guard = outlet->guard;
	watch->by_pid = MAP_OF(struct watched *);
	watch->lateness_ns = interval_ns + ROUND_SLACK_NS;
	return watch;
}

static struct watched *find(const struct watch *watch, pid_t pid)
{
	struct watched *const *process = map_find_u64(&watch->by_pid, pid);

	return process ? *process : NULL;
}

static struct watched *touch(struct watch *watch, struct watched *process)
{
	if (process && !EXCHANGE(process->in_round, true))
		vector_add(&watch->of_round, process);
	return process;
}

static void mark_busy(struct watch *watch, struct watched *process)
{
	if (process->jit && !EXCHANGE(process->is_busy, true))
		vector_add(&watch->busy, process);
}

static void end_process(struct watch *watch, struct watched *process, uint64_t time_ns)
{
	watched_replace_mappings(process, time_ns);
	if (process->ended_ns)
		return;
	process->ended_ns = time_ns;
	if (process->jit)
		jit_notes_end(process->jit, time_ns, find(watch, process->seeker.pid) != process);
	mark_busy(watch, process);
}

static struct watched *begin_process(struct watch *watch, pid_t pid, pid_t parent_pid,
				     uint64_t born_ns)
{
	struct watched **latest = map_get_u64(&watch->by_pid, pid, NULL);
	struct watched *process = NEW(struct watched), *predecessor = EXCHANGE(*latest, process);
	const struct watched *kin = find(watch, parent_pid);

	process->seeker.pid = pid;
	process->seeker.mounts = kin ? kin->seeker.mounts : 0;
	process->parent_pid = parent_pid;
	process->born_ns = born_ns;
	process->predecessor = predecessor;
	if (predecessor) {
		bool was_seen_to_end = predecessor->jit && predecessor->ended_ns &&
				       predecessor->ended_ns < born_ns;

		process->follows_jit = (predecessor->jit_ranges.len || predecessor->follows_jit) &&
				       !was_seen_to_end;
		end_process(watch, predecessor, born_ns ?: 1);
	}
	return touch(watch, process);
}

void watch_described(struct watch *watch, const struct task_record *task, uint64_t time_ns)
{
	struct watched *process = find(watch, task->pid);

	if (!process || process->born_ns != task->time_ns || process->ended_ns)
		process = begin_process(watch, task->pid, task->parent_pid, task->time_ns);
	watched_replace_mappings(process, MAX(time_ns, watch->round_ns));
	process->described_at_ns = time_ns;
	process->is_described = true;
}

void watch_executed(struct watch *watch, pid_t pid, uint64_t time_ns)
{
	const struct watched *before = find(watch, pid);
	struct watched *process =
		begin_process(watch, pid, before ? before->parent_pid : 0, time_ns);

	if (before && before->knows_mounts)
		process->seeker.mounts = before->seeker.mounts;
}

void watch_forked(struct watch *watch, const struct task_record *task, uint64_t time_ns)
{
	const struct watched *parent = find(watch, task->parent_pid);
	struct watched *child = begin_process(watch, task->pid, task->parent_pid, time_ns);

	if (parent)
		watched_inherit(child, parent);
}

void watch_mapped(struct watch *watch, const struct mmap_record *record, uint64_t time_ns)
{
	struct watched *process =
		find(watch, record->pid) ?: begin_process(watch, record->pid, 0, 0);

	process->is_described = !time_ns || time_ns == process->described_at_ns;
	watched_map(touch(watch, process), &watch->commons, record, time_ns,
		    process->is_described ? watch->round_ns : 0);
}

void watch_sampled(struct watch *watch, pid_t pid, uint64_t cgroup_id)
{
	struct watched *process = touch(watch, find(watch, pid));

	if (process) {
		process->seeker.cgroup_id = cgroup_id;
		process->is_sampled = true;
	}
}

void watch_address(struct watch *watch, pid_t pid, uint64_t address)
{
	struct watched *process = touch(watch, find(watch, pid));

	if (process)
		vector_add(&process->addresses, address);
}

/* A short command in a container is mostly gone by now, but the shell that ran it is not. */
static void orient(struct watch *watch, struct watched *process)
{
	struct seeker *seeker = &process->seeker;

	if (EXCHANGE(process->knows_mounts, true))
		return;
	for (const struct watched *next = process;
	     next && next->parent_pid && seeker->nr_neighbours < MAX_ANCESTORS;
	     next = find(watch, next->parent_pid))
		seeker->neighbours[seeker->nr_neighbours++] = next->parent_pid;

	const struct watched *parent = find(watch, process->parent_pid);

	if (parent && parent->knows_mounts && !seeker->mounts)
		seeker->mounts = parent->seeker.mounts;
	if (!process->ended_ns)
		seeker->mounts = guard_mounts_of(watch->guard, seeker->pid, seeker->mounts);
}

/* A sample does not say which of the processes that had its pid it is of, so all are served. */
static void serve_samples(struct watch *watch, struct watched *latest)
{
	struct watched *process = latest;

	for (int i = 0; process && i < MAX_PREDECESSORS; i++, process = process->predecessor) {
		orient(watch, process);
		process->seeker.cgroup_id = latest->seeker.cgroup_id;
		watched_look_at_jit(process, &watch->commons);
		vector_for_each(address, &latest->addresses)
			watched_want(process, &watch->commons, *address);
		mark_busy(watch, process);
	}
}

/* Those that were there before us will most likely stay, and are left to the next sweep. */
static void serve_round(struct watch *watch)
{
	vector_for_each(slot, &watch->of_round) {
		struct watched *process = *slot;

		if (EXCHANGE(process->is_sampled, false) || process->addresses.len) {
			serve_samples(watch, process);
		} else if (!process->is_described) {
			orient(watch, process);
			watched_look_at_jit(process, &watch->commons);
		}
		if (!process->is_described)
			watched_hold_files(process, &watch->commons);
		process->addresses.len = 0;
		process->in_round = false;
		guard_leave(watch->guard);
	}
	watch->of_round.len = 0;
}

/* Returns what is left of a process and its predecessors. */
static struct watched *drop_finished(struct watched *latest, uint64_t ended_before_ns)
{
	for (struct watched **link = &latest; *link;) {
		struct watched *process = *link;

		if (process->ended_ns && process->ended_ns < ended_before_ns && !process->is_busy) {
			*link = TAKE(process->predecessor);
			watched_free(process);
		} else {
			watched_drop_mappings(process, ended_before_ns);
			link = &process->predecessor;
		}
	}
	return latest;
}

static void tend(struct watch *watch, struct watched *process)
{
	/* Asking the kernel beats following EXIT records, which come per thread and can be lost. */
	if (kill(process->seeker.pid, 0) < 0 && errno == ESRCH)
		end_process(watch, process, clock_ns(CLOCK_MONOTONIC));
	if (process->ended_ns || (!process->ranges.len && !process->jit_ranges.len))
		return;
	orient(watch, process);
	watched_hold_files(process, &watch->commons);
	watched_look_at_jit(process, &watch->commons);
	mark_busy(watch, process);
}

static void prove_files(struct watch *watch, uint64_t known_ns)
{
	map_for_each(struct watched *, latest, &watch->by_pid)
		for (struct watched *process = *latest; process; process = process->predecessor)
			watched_prove(process, &watch->commons, known_ns);
}

static void sweep(struct watch *watch)
{
	uint64_t ended_before_ns = watch->round_ns - MIN(watch->round_ns, watch->lateness_ns);

	prove_files(watch, watch->known_ns);
	map_for_each(struct watched *, latest, &watch->by_pid)
		tend(watch, *latest);

	SCOPED(map_clear) struct map before = EXCHANGE(watch->by_pid, MAP_OF(struct watched *));

	map_for_each(struct watched *, latest, &before) {
		struct watched *process = drop_finished(*latest, ended_before_ns);

		if (process)
			*(struct watched **)map_get_u64(&watch->by_pid, process->seeker.pid, NULL) =
				process;
	}
	executables_sweep(&watch->commons.executables);
	watch->swept_ns = watch->round_ns;
}

void watch_end_round(struct watch *watch, uint64_t round_ns)
{
	uint64_t oldest_ns = watch->round_ns - MIN(watch->round_ns, watch->lateness_ns);

	watch->commons.jit.oldest_sample_ns = MAX(oldest_ns, watch->file_start_ns);
	serve_round(watch);
	watch->known_ns = EXCHANGE(watch->round_ns, round_ns);
	if (round_ns >= watch->swept_ns + SWEEP_NS)
		sweep(watch);
}

/* The processes take turns, so that a large map holds up no small one. */
static bool work_on_jit(struct watch *watch)
{
	process_list *busy = &watch->busy;

	while (busy->len) {
		struct watched **process = &busy->items[watch->turn++ % busy->len];

		if (jit_notes_work((*process)->jit))
			return true;
		jit_notes_flush((*process)->jit);
		(*process)->is_busy = false;
		*process = busy->items[--busy->len];
	}
	return false;
}

bool watch_work(struct watch *watch)
{
	bool had_jit_work = work_on_jit(watch);

	return contents_work(watch->commons.executables.contents) || had_jit_work;
}

void watch_settle(struct watch *watch)
{
	vector_for_each(process, &watch->busy)
		jit_notes_flush((*process)->jit);
	contents_flush(watch->commons.executables.contents);
}

void watch_look_at_all(struct watch *watch, bool is_last_file)
{
	serve_round(watch);
	prove_files(watch, is_last_file ? UINT64_MAX : watch->known_ns);
	map_for_each(struct watched *, process, &watch->by_pid) {
		if ((*process)->jit)
			jit_notes_look((*process)->jit);
		mark_busy(watch, *process);
	}
}

/* The next file describes the mappings again. */
void watch_end_file(struct watch *watch)
{
	map_for_each(struct watched *, latest, &watch->by_pid) {
		for (struct watched *process = *latest; process; process = process->predecessor) {
			if (process->jit)
				jit_notes_end_file(process->jit);
			process->nr_text_searches = 0;
			watched_replace_mappings(process, 1);
			watched_drop_mappings(process, UINT64_MAX);
		}
	}
	executables_end_file(&watch->commons.executables);
	contents_end_file(watch->commons.executables.contents);
}

void watch_begin_file(struct watch *watch, uint64_t start_ns)
{
	watch->file_start_ns = watch->round_ns = start_ns;
	watch->swept_ns = watch->swept_ns ?: start_ns;
}
