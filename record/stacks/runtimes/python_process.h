/* Examines one process for the walker. It reads /proc, so only the reader thread may call it. */
#pragma once

#include "record/stacks/runtimes/python_probe.h"
#include "record/stacks/runtimes/python_walker.h"

/*
 * Tells the walker, which may be NULL, about the Python in a module of the process. `module` is as
 * for module_find(), or 0 for the executable. `program` is filled in as by python_probe().
 */
enum python_finding python_process_examine(pid_t pid, struct remote *remote, uint64_t module,
					   const struct python_walker *walker,
					   struct python_program *program);
