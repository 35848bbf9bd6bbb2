#include "analyze/ingest/tasks.h"

#include "base/memory.h"

/* The kernel's pid or tid for a task that has been reaped. */
#define REAPED UINT32_MAX

void tasks_release(struct tasks *tasks)
{
	map_for_each(struct task, task, &tasks->by_tid)
		space_put(task->space);
	map_clear(&tasks->by_tid);
	map_clear(&tasks->comms);
}

static struct task *start_task(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct task *task = map_get_u64(&tasks->by_tid, tid, NULL);

	space_put(task->space);
	*task = (struct task){ .pid = pid, .leader = task };
	if (pid != tid && pid != REAPED)
		task->leader = tasks_get(tasks, pid, pid);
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

void tasks_fork(struct tasks *tasks, const struct task_record *fork, bool is_running)
{
	if (is_running) {
		tasks_get(tasks, fork->pid, fork->tid);
		return;
	}

	const struct task *parent = tasks_get(tasks, fork->parent_pid, fork->parent_tid);
	const char *comm = parent->comm;
	struct space *space = fork->pid == fork->tid ? space_share(parent->leader->space) : NULL;
	struct task *child = start_task(tasks, fork->pid, fork->tid);

	child->comm = comm;
	child->space = space;
}

void tasks_name(struct tasks *tasks, const struct comm_record *comm, bool is_exec)
{
	struct task *task = tasks_get(tasks, comm->pid, comm->tid);

	task->comm = *comm->comm ? map_intern(&tasks->comms, comm->comm) : NULL;
	/* If a mapping of the new program is lost, the old one's must not name its addresses. */
	if (is_exec)
		space_put(TAKE(task->leader->space));
}
