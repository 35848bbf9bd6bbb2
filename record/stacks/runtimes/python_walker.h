/* The loader of bpf/python.bpf.c, and the reader of what it sends. */
#pragma once

#include "base/diagnostics.h"
#include "base/error.h"
#include "record/stacks/runtimes/python_codes.h"

struct bpf_object;

/* Is told of the stack of each sleep, once. */
typedef void python_sleep_handler(void *context, const struct python_stack_message *stack);

/* Loads the program, on any thread. */
struct python_walker *python_walker_new(size_t nr_cpus, python_sleep_handler *handle, void *context,
					struct error *err);
void python_walker_free(struct python_walker *walker);

/* To be attached to the sampling events. */
int python_walker_program(const struct python_walker *walker);
void python_walker_share_maps(const struct python_walker *walker, struct bpf_object *object);

/* These two may be called on any thread. */
bool python_walker_find(const struct python_walker *walker, const struct python_key *key,
			struct python_program *program);
bool python_walker_add(const struct python_walker *walker, const struct python_key *key,
		       const struct python_program *program);

/* Takes in what has been sent, and drops stacks that no sample has asked for. */
void python_walker_drain(struct python_walker *walker, struct diagnostics *diagnostics);
/* Has all code objects and sleeps sent again. */
void python_walker_forget(struct python_walker *walker);

/* The stack that was walked for a sample, or NULL. The caller frees it. */
struct python_stack_message *python_walker_take(struct python_walker *walker, uint32_t cpu,
						uint64_t time_ns, uint64_t stack_pointer);
const struct python_codes *python_walker_codes(const struct python_walker *walker);
