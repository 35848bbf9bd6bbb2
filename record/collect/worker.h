/* The collector's process as the recorder sees it. Nothing here waits for a process that hangs. */
#pragma once

#include "record/collect/channel.h"
#include "record/collect/guard.h"
#include "record/session/session.h"

struct worker {
	pid_t pid; /* 0 while there is none */
	struct channel channel;
	uint64_t started_ns;
	/* The rest is private. */
	struct guard *guard;
	int spare_read_fd; /* held so that writing to a dead child raises no SIGPIPE */
	int priority;
	uint64_t pulse, alive_ns;
	unsigned int nr_silent_checks;
	pid_list killed;
};

void worker_init(struct worker *worker);
void worker_release(struct worker *worker);

/* `host_fd` is the directory of --host-root. */
int worker_start(struct worker *worker, const struct session *session, int host_fd);
/* Unless it has finished, the file that it was reading is blamed. */
void worker_stop(struct worker *worker, bool has_finished);

/* Call it regularly while an answer is due. `has_answered`: something came since the last call. */
bool worker_is_stalled(struct worker *worker, bool has_answered);
