/*
 * Whole stacks, for --call-graph auto. session->stacks is NULL in any other mode.
 *
 *	the loop's thread	unwinds, in the ring itself if the rules are at hand. It never waits
 *	child processes		open the mapped files and turn them into tables of rules
 *	the reader thread	runs what reads a process's memory, for the runtimes
 *
 * A stack that needs a child or the reader is copied and put aside. If the answer does not come
 * within STACK_PATIENCE_NS, or before the file ends, the stack is finished without it.
 */
#pragma once

#include "record/session/session.h"
#include "record/stacks/reader.h"
#include "record/stacks/runtime.h"

struct stacks;

/*
 * Unwinds a stack that an add-on has captured: `captured` has the first group of members, and is
 * copied with all that it points to. `done` is called exactly once, on the loop's thread, at the
 * end of this round or a later one, and before the file ends. Until then the file's order leaves
 * room for a sample of that time. False, with no call, if too many stacks are waiting.
 */
bool stacks_submit(struct stacks *stacks, const struct stack *captured, stack_callback *done,
		   void *context);

/* Finishes all submitted stacks. It waits a short while for them, so call it when a file ends. */
void stacks_settle(struct stacks *stacks);

/* Before the recording starts. */
void stacks_add_runtime(struct stacks *stacks, struct runtime *runtime);
/* Other work for the reader thread. */
void stacks_send_errand(struct stacks *stacks, struct errand *errand);

/* Runs a perf_event BPF program for each sample that copies a stack. */
int stacks_attach_program(struct stacks *stacks, int program_fd, struct error *err);

/* For the next second, rounds come every few milliseconds. */
void stacks_quicken(struct stacks *stacks);

/* The rest is for the loop. */

/* The longest time until the next round. Accepts NULL. */
uint64_t stacks_round_ns(const struct stacks *stacks);

/* Sets session->stacks if the options ask for it. The sampled events outlive the session. */
void stacks_join(struct session *session, const event_list *events, int epoll_fd);

/* The side-band up to `described_ns` has been applied. */
void stacks_begin_round(struct stacks *stacks, uint64_t described_ns);
/*
 * As stacks_submit(), but at once if nothing has to be waited for, and never refused. The context
 * is copied if need be. A hurried stack follows the kernel's chain.
 */
void stacks_unwind(struct stacks *stacks, const struct stack *captured, bool is_hurried,
		   stack_callback *done, void *context, size_t context_size);
void stacks_end_round(struct stacks *stacks);
