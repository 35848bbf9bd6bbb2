/* The threads and processes of the recorded machine, as they are at the record being handled. */
#pragma once

#include "analyze/ingest/space.h"
#include "analyze/store/recording.h"
#include "perfdata/sideband.h"

/* It outlasts its exit, since samples follow that. A fork that reuses the id starts anew. */
struct task {
	uint32_t pid;
	uint32_t life; /* numbers the threads of a recording from 0; a reused tid gets another */
	const char *comm; /* or NULL; equal names are the same pointer */
	struct task *leader; /* the main thread, which holds the space */
	struct space *space;
};

#define NO_LIFE UINT32_MAX

/* A row of _task. */
struct life {
	uint32_t pid, tid;
	uint32_t process, parent; /* the lives of its main thread, and of its creator or NO_LIFE */
	const char *comm;
	uint64_t start_ns, end_ns; /* on the file's clock, or 0 */
	bool is_wanted, is_changed;
};

struct tasks {
	struct map by_tid;
	struct map comms;
	VECTOR(struct life) lives;
	VECTOR(uint32_t) changed; /* wanted lives whose rows are out of date */
};

#define NO_TASKS ((struct tasks){ .by_tid = MAP_OF(struct task), .comms = MAP_OF(char) })

void tasks_release(struct tasks *tasks);

/* Makes the task up if no record has introduced it. */
struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);
bool tasks_know(const struct tasks *tasks, uint32_t pid, uint32_t tid);

/* `is_running`: the recorder found the task already there, and its own mappings follow. */
void tasks_fork(struct tasks *tasks, const struct task_record *fork, bool is_running,
		uint64_t time_ns);
void tasks_exit(struct tasks *tasks, const struct task_record *exit, uint64_t time_ns);
void tasks_name(struct tasks *tasks, const struct comm_record *comm, bool is_exec);

/* Only threads that are sampled, start or end get a row, and those that lead to them. */
void tasks_want(struct tasks *tasks, uint32_t life);
void tasks_store(struct tasks *tasks, struct recording *recording);

static inline struct cell task_key_cell(const struct recording *recording, uint32_t life)
{
	return int_cell_if(life != NO_LIFE, recording->first.task + life);
}
