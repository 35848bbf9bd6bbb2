#include "analyze/ingest/tasks.h"

#include <sys/param.h>

/* The kernel's pid or tid for a task that has been reaped. */
#define REAPED UINT32_MAX

void tasks_release(struct tasks *tasks)
{
	map_for_each(struct task, task, &tasks->by_tid)
		space_put(task->space);
	map_clear(&tasks->by_tid);
	map_clear(&tasks->comms);
	vector_release(&tasks->lives);
	vector_release(&tasks->changed);
}

static struct life *change_life(struct tasks *tasks, uint32_t number)
{
	struct life *life = &tasks->lives.items[number];

	if (life->is_wanted && !EXCHANGE(life->is_changed, true))
		vector_add(&tasks->changed, number);
	return life;
}

static void want_one(struct tasks *tasks, uint32_t life)
{
	if (life != NO_LIFE && !EXCHANGE(tasks->lives.items[life].is_wanted, true))
		change_life(tasks, life);
}

void tasks_want(struct tasks *tasks, uint32_t life)
{
	size_t next = tasks->changed.len;

	want_one(tasks, life);
	/* What was just added is the list of what is left to do. */
	for (; next < tasks->changed.len; next++) {
		const struct life *wanted = &tasks->lives.items[tasks->changed.items[next]];

		want_one(tasks, wanted->process);
		want_one(tasks, wanted->parent);
	}
}

static struct task *start_task(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct task *task = map_get_u64(&tasks->by_tid, tid, NULL);

	space_put(task->space);
	*task = (struct task){ .pid = pid, .leader = task };
	if (pid != tid && pid != REAPED)
		task->leader = tasks_get(tasks, pid, pid);
	task->life = tasks->lives.len;
	vector_add(&tasks->lives, (struct life){ .pid = pid,
						 .tid = tid,
						 .process = task->leader->life,
						 .parent = NO_LIFE });
	return task;
}

struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct task *task = map_find_u64(&tasks->by_tid, tid);

	/* Another pid means that the tid was reused, and the record of that was lost. */
	return task && (task->pid == pid || pid == REAPED) ? task : start_task(tasks, pid, tid);
}

bool tasks_know(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	const struct task *task = map_find_u64(&tasks->by_tid, tid);

	return task && task->pid == pid;
}

static void find_running(struct tasks *tasks, const struct task_record *fork)
{
	uint32_t life = tasks_get(tasks, fork->pid, fork->tid)->life;
	const struct task *parent = map_find_u64(&tasks->by_tid, fork->parent_tid);

	if (!parent || parent->pid != fork->parent_pid || parent->life == life)
		return;
	if (change_life(tasks, life)->is_wanted)
		tasks_want(tasks, parent->life);
	tasks->lives.items[life].parent = parent->life;
}

void tasks_fork(struct tasks *tasks, const struct task_record *fork, bool is_running,
		uint64_t time_ns)
{
	if (is_running) {
		find_running(tasks, fork);
		return;
	}

	const struct task *parent = tasks_get(tasks, fork->parent_pid, fork->parent_tid);
	const char *comm = parent->comm;
	uint32_t parent_life = parent->life;
	struct space *space = fork->pid == fork->tid ? space_share(parent->leader->space) : NULL;
	struct task *child = start_task(tasks, fork->pid, fork->tid);

	child->comm = comm;
	child->space = space;

	struct life *life = &tasks->lives.items[child->life];

	life->comm = comm;
	life->parent = parent_life;
	life->start_ns = time_ns;
	if (time_ns)
		tasks_want(tasks, child->life);
}

void tasks_exit(struct tasks *tasks, const struct task_record *exit, uint64_t time_ns)
{
	const struct task *task = map_find_u64(&tasks->by_tid, exit->tid);

	if (!task || task->pid != exit->pid)
		return;
	change_life(tasks, task->life)->end_ns = time_ns;
	tasks_want(tasks, task->life);
}

void tasks_name(struct tasks *tasks, const struct comm_record *comm, bool is_exec)
{
	struct task *task = tasks_get(tasks, comm->pid, comm->tid);

	task->comm = *comm->comm ? map_intern(&tasks->comms, comm->comm) : NULL;
	change_life(tasks, task->life)->comm = task->comm;
	/* If a mapping of the new program is lost, the old one's must not name its addresses. */
	if (is_exec)
		space_put(TAKE(task->leader->space));
}

void tasks_store(struct tasks *tasks, struct recording *recording)
{
	struct inserter *rows = store_replacer(
		recording->store, "_task (task_key, recording_id, process_key, parent_key, "
				  "parent_process_key, pid, tid, comm, start_ns, end_ns)");

	vector_for_each(number, &tasks->changed) {
		struct life *life = &tasks->lives.items[*number];
		uint32_t parent_process = life->parent == NO_LIFE ?
						  NO_LIFE :
						  tasks->lives.items[life->parent].process;

		life->is_changed = false;
		INSERT(rows, task_key_cell(recording, *number), int_cell(recording->id),
		       task_key_cell(recording, life->process),
		       task_key_cell(recording, life->parent),
		       task_key_cell(recording, parent_process),
		       int_cell_if(life->pid != REAPED, life->pid),
		       int_cell_if(life->tid != REAPED, life->tid), text_cell(life->comm),
		       recording_time_cell(recording, life->start_ns),
		       recording_time_cell(recording, life->end_ns));
		recording->next.task =
			MAX(recording->next.task, recording->first.task + *number + 1);
	}
	tasks->changed.len = 0;
}
