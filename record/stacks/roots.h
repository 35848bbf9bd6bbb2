/*
 * The frames below main() and below a thread's function. They belong to the C library, which keeps
 * no frame pointers, so the kernel's chain ends one step into them. They are the same in all stacks
 * of a process, and so a whole stack can lend them to one that was too deep for its copy.
 */
#pragma once

#include "record/stacks/stack.h"

/* Learns them from a stack that has its root, or adds them to one that lacks only them. */
void roots_share(struct stack *stack);
