/* The threads and processes of the recorded machine, as they are at the record being handled. */
#pragma once

#include "analyze/ingest/space.h"
#include "base/map.h"
#include "perfdata/sideband.h"

/* It outlasts its exit, since samples follow that. A fork that reuses the id starts anew. */
struct task {
	uint32_t pid;
	const char *comm; /* or NULL; equal names are the same pointer */
	struct task *leader; /* the main thread, which holds the space */
	struct space *space;
};

struct tasks {
	struct map by_tid;
	struct map comms;
};

#define NO_TASKS ((struct tasks){ MAP_OF(struct task), MAP_OF(char) })

void tasks_release(struct tasks *tasks);

/* Makes the task up if no record has introduced it. */
struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);
bool tasks_know(const struct tasks *tasks, uint32_t pid, uint32_t tid);

/* `is_running`: the recorder found the task already there, and its own mappings follow. */
void tasks_fork(struct tasks *tasks, const struct task_record *fork, bool is_running);
void tasks_name(struct tasks *tasks, const struct comm_record *comm, bool is_exec);
