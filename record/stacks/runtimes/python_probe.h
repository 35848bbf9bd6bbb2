/* Recognises CPython in a process, and finds what the walker needs to know of it. */
#pragma once

#include "bpf/python.h"
#include "record/stacks/runtimes/module.h"

enum python_finding { PYTHON_ABSENT, PYTHON_UNSUPPORTED, PYTHON_FOUND };

/*
 * Fills in `program` with absolute addresses. For PYTHON_UNSUPPORTED only the minor version is
 * set, and it is 0 if unknown.
 */
enum python_finding python_probe(const struct module *module, struct python_program *program);
