/*
 * The steps of one stack: the native walk, a runtime's part, and the callback. A job that has to
 * wait between them is first given its own copy of all that it points to.
 */
#pragma once

#include "record/stacks/reader.h"
#include "record/stacks/runtime.h"
#include "record/stacks/spaces.h"

/* What the jobs of a recording share. */
struct workshop {
	struct code_files files;
	struct spaces spaces;
	struct reader reader;
	VECTOR(struct runtime *) runtimes;
	struct diagnostics *diagnostics;
	uint64_t now_ns; /* as of the round's start */
	size_t held_bytes;
	unsigned int nr_reading;
};

struct job {
	struct workshop *workshop;
	struct stack stack;
	stack_callback *done;
	void *context;

	enum job_state {
		JOB_NEW,
		JOB_AWAITS_RULES,
		JOB_AWAITS_READER, /* it is not sent yet */
		JOB_WITH_READER,
		JOB_DONE,
	} state;
	struct code_file *awaited;
	struct runtime *runtime; /* that has claimed it */

	/* For one that is held. */
	uint64_t deadline_ns;
	size_t size;
	unsigned int users;
	struct errand errand;
	struct stack read; /* the reader thread's */
	struct code_file *read_awaited;
};

/* Does what needs no waiting. A job that is not held never gets beyond JOB_AWAITS_READER. */
void job_advance(struct job *job);
/* Finishes it with what is known. */
void job_give_up(struct job *job);

/* A copy that can wait. With a `context_size`, the context is copied too. */
struct job *job_hold(const struct job *job, size_t context_size);
void job_put(struct job *job);
